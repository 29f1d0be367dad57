# `make image` builds an equivalent image without a container engine.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
# Must begin with vMAJOR.MINOR.PATCH: component-base panics on anything else.
ARG VERSION=v0.0.0-dev
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
    -ldflags="-s -w -X k8s.io/component-base/version.gitVersion=$VERSION" \
    -o /buffer-keeper ./cmd/buffer-keeper

FROM scratch
COPY --from=build /buffer-keeper /buffer-keeper
# The kubelet can check runAsNonRoot only against a number.
USER 65532:65532
ENTRYPOINT ["/buffer-keeper"]
