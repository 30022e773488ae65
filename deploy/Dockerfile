# From the repository's root: docker build -f deploy/Dockerfile -t kafkatap:local .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /kafkatap ./cmd/kafkatap

FROM alpine:3
# nftables is for `kafkatap redirect`.
RUN apk add --no-cache ca-certificates nftables
COPY --from=build /kafkatap /usr/local/bin/kafkatap
# No application is likely to have this id, so the redirect rules can exempt it.
USER 19092:19092
ENTRYPOINT ["kafkatap"]
