# This file has not been built or tested. docs/install.md says how it is meant to be used.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /chevron ./cmd/chevron

# This base has what the executable needs around it: root certificates for S3, /tmp to spill to, and a user who is not root.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /chevron /usr/local/bin/chevron
ENV CHEVRON_LISTEN=0.0.0.0:32010
EXPOSE 32010
ENTRYPOINT ["/usr/local/bin/chevron"]
CMD ["serve", "/lake"]
