# Build from the root of the repository, since the module uses the library beside it:
#
#   docker build -f examples/nodeipam/Dockerfile -t nodeipam:dev .
FROM golang:1.26 AS build
WORKDIR /src/examples/nodeipam
COPY go.mod go.sum /src/
COPY ipam/assign/kube/go.mod ipam/assign/kube/go.sum /src/ipam/assign/kube/
COPY examples/nodeipam/go.mod examples/nodeipam/go.sum ./
RUN go mod download
COPY . /src/
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false -o /nodeipam .

FROM scratch
COPY --from=build /nodeipam /nodeipam
USER 65532:65532
ENTRYPOINT ["/nodeipam"]
