# An image of drover alone. Build the static binary first, with `make build`.
FROM scratch
COPY bin/drover /drover
WORKDIR /tmp
ENTRYPOINT ["/drover"]
