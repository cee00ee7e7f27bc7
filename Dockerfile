# One image for each value of BINARY. scripts/images builds them all; see docs/images.md.

# Needs cargo, C and C++ compilers, make, perl and CA certificates.
ARG BUILD_BASE=rust:1.100-bookworm
# Or an image with glibc 2.34 or later, libgcc and CA certificates.
ARG RUNTIME_BASE=scratch

FROM ${BUILD_BASE} AS build
WORKDIR /source
COPY . .
# Cargo goes by modification times, and the cache may have been filled from another checkout.
RUN --mount=type=cache,id=ferroflow-crates,target=/usr/local/cargo/registry \
    --mount=type=cache,id=ferroflow-target,target=/source/target \
    find apps crates -type f -exec touch {} + \
    && cargo build --locked --release \
    && for binary in ferroflow $(ls apps); do \
        install -D --strip "target/release/$binary" "/images/$binary/usr/local/bin/$binary" \
        && ln -s "usr/local/bin/$binary" "/images/$binary/ferroflow" || exit; \
    done
# Any other base brings its own libraries, certificates and /tmp.
ARG RUNTIME_BASE
RUN mkdir /system && if [ "$RUNTIME_BASE" = scratch ]; then \
        mkdir --mode=1777 /system/tmp \
        && cp --parents --dereference --target-directory=/system \
            $(ldd /images/ferroflow/ferroflow | grep -o '/[^ ]*') \
            /etc/ssl/certs/ca-certificates.crt; \
    fi

FROM ${RUNTIME_BASE}
COPY --from=build /system/ /
ARG BINARY=ferroflow
COPY --from=build /images/${BINARY}/ /
# The OpenSSL in the binaries has no default for this.
ENV SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
USER 65532:65532
EXPOSE 8080
# A link to the binary: the form with no shell cannot name a build argument.
ENTRYPOINT ["/ferroflow"]
