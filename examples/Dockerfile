# From the top of the repository: docker build -f examples/Dockerfile -t noisefloor .
# docs/guides/service.md shows how to run it. The configuration must name the two volumes:
#
#   data_dir: /var/lib/noisefloor
#   keys: {dir: /var/lib/noisefloor-keys}
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# Only the source, so that no store or key in the working folder ends up in a layer.
COPY budget budget
COPY cmd cmd
COPY internal internal
COPY mechanism mechanism
COPY sink sink
COPY window window
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/noisefloor ./cmd/noisefloor \
    && mkdir -p /out/state \
    && mkdir -m 0700 /out/state/noisefloor /out/state/noisefloor-keys

# The program has its own time zones, and needs only the public certificates.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/noisefloor /usr/local/bin/noisefloor
# A new volume takes the owner of the folder that it covers.
COPY --from=build --chown=65532:65532 /out/state /var/lib
USER 65532:65532
# Commands look for noisefloor.yaml here.
WORKDIR /etc/noisefloor

# Two volumes, so that restoring the data never takes the ledger head back.
VOLUME ["/var/lib/noisefloor", "/var/lib/noisefloor-keys"]
EXPOSE 8750
# This asks the ops port from inside, so it needs no token and no shell.
HEALTHCHECK --interval=30s --timeout=15s --start-period=2m CMD ["/usr/local/bin/noisefloor", "status"]
# With no shell in between, the signal reaches the program, which writes a last checkpoint.
STOPSIGNAL SIGTERM
ENTRYPOINT ["/usr/local/bin/noisefloor"]
CMD ["serve"]
