# Kuota without the sandbox, as one static file. It runs under any user ID, with a read-only root.
# Each platform is cross-compiled on the builder's own, so no emulator is needed:
#
#   docker buildx build --platform linux/amd64,linux/arm64 --tag IMAGE --push \
#     --build-arg KUOTA_GIT_COMMIT=$(git rev-parse HEAD) .

FROM --platform=$BUILDPLATFORM rust:1.95-bookworm AS build
ARG BUILDARCH
ARG TARGETARCH
RUN set -eu; \
    case "$TARGETARCH" in \
      amd64) cpu=x86_64 ;; \
      arm64) cpu=aarch64 ;; \
      *) echo "Kuota's image is for amd64 and arm64, not $TARGETARCH" >&2; exit 1 ;; \
    esac; \
    if [ "$TARGETARCH" != "$BUILDARCH" ]; then \
      apt-get update; \
      apt-get install --yes --no-install-recommends "crossbuild-essential-$TARGETARCH"; \
    fi; \
    rustup target add "$cpu-unknown-linux-gnu"; \
    printf '%s\n' '[build]' "target = '$cpu-unknown-linux-gnu'" \
      "[target.$cpu-unknown-linux-gnu]" "linker = '$cpu-linux-gnu-gcc'" \
      "rustflags = ['-C', 'target-feature=+crt-static', '-C', 'symbol-mangling-version=v0']" >"$CARGO_HOME/config.toml"

WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY crates crates
# Cargo reads every member of the workspace, built or not.
COPY xtask xtask
# What kueue_build_info reports. The compiler reads them from its environment.
ARG KUOTA_GIT_COMMIT
ARG KUOTA_BUILD_DATE
RUN --mount=type=cache,id=kuota-registry-$TARGETARCH,target=/usr/local/cargo/registry \
    --mount=type=cache,id=kuota-target-$TARGETARCH,target=/src/target \
    KUOTA_BUILD_DATE="${KUOTA_BUILD_DATE:-$(date --utc +%FT%TZ)}" \
    cargo build --locked --release --package kuota --no-default-features --features dashboard \
    && cp target/*-linux-gnu/release/kuota /kuota

# glibc reads /etc/hosts and asks DNS without loading a library, since 2.34.
FROM scratch
LABEL org.opencontainers.image.title="Kuota" \
      org.opencontainers.image.description="Job queueing and quota for Kubernetes" \
      org.opencontainers.image.licenses="Apache-2.0"
# For a kubeconfig that names no certificate authority.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY LICENSE /
COPY --from=build /kuota /kuota
# A number, because the kubelet cannot verify `runAsNonRoot` for a name.
USER 65532:65532
ENTRYPOINT ["/kuota"]
CMD ["run"]
