# Build from the root of the checkout: docker build -f cmd/descheduler/Dockerfile .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src/cmd/descheduler
COPY go.mod go.sum /src/
COPY cmd/descheduler/go.mod cmd/descheduler/go.sum ./
RUN go mod download
COPY . /src
ARG TARGETARCH
# The descheduler checks its version against the cluster's, and parses only the form vDATE-vX.Y.Z.
RUN version=v$(date +%Y%m%d)-$(go list -m -f '{{.Version}}' sigs.k8s.io/descheduler) && \
    CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
    -ldflags="-s -w -X sigs.k8s.io/descheduler/pkg/version.version=$version" -o /descheduler .

FROM scratch
# Where the stock image has it, so that the descheduler's own manifests and chart can run this one.
COPY --from=build /descheduler /bin/descheduler
USER 65532:65532
ENTRYPOINT ["/bin/descheduler"]
