FROM scratch
COPY collatz /collatz
USER 65534
ENTRYPOINT ["/collatz"]
