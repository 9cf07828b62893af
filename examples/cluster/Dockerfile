# From the top of the repository: docker build -f examples/cluster/Dockerfile -t noisefloor .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /noisefloor ./cmd/noisefloor

# The program has its own time zones, and needs only the public certificates.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /noisefloor /noisefloor
USER 65532:65532
ENTRYPOINT ["/noisefloor"]
