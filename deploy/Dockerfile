# The controller's image. It has never been built or run by this project's tests.
#
#     docker build -f deploy/Dockerfile -t IMAGE .

FROM rust:1.95-alpine AS build
RUN apk add --no-cache musl-dev
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY crates crates
RUN cargo build --release --locked --package lockage

FROM alpine:3.22
# The programs that sources are fetched, rendered and decrypted with. ssh refuses a user who is not in /etc/passwd.
RUN apk add --no-cache ca-certificates git openssh-client helm kustomize sops tini \
    && adduser -D -H -u 65532 lockage
COPY --from=build /src/target/release/lockage /usr/local/bin/lockage
USER 65532:65532
# git leaves helpers behind when it is killed, and someone has to reap them.
ENTRYPOINT ["/sbin/tini", "--", "lockage"]
CMD ["controller", "--listen=0.0.0.0:8080"]
