# A small cluster to try drover on: a server, two private nodes and a rented one.
# docs/install.md shows how to use it. Run `make build` first.
x-agent: &agent
  build: .
  depends_on:
    server: {condition: service_healthy}
  # For a trial, the agents read their key from the server's directory. A real
  # node gets node.key alone.
  volumes: ["server:/server:ro"]

services:
  server:
    build: .
    command: server --dir /server --advertise server
    environment: {DROVER_KEY: /server/user.key}
    volumes: ["server:/server"]
    healthcheck: {test: [CMD, /drover, nodes], interval: 2s, retries: 30}
  lab-1:
    <<: *agent
    command: agent --key /server/node.key --dir /work --cores 1 --name lab-1
  lab-2:
    <<: *agent
    command: agent --key /server/node.key --dir /work --cores 1 --name lab-2
  cloud-1:
    <<: *agent
    command: agent --key /server/node.key --dir /work --cores 2 --name cloud-1 --pool cloud

volumes:
  server:
