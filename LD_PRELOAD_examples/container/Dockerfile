# From the top of the checkout:
#   docker build -f LD_PRELOAD_examples/container/Dockerfile -t redis-arena .
#   docker run --detach --name redis redis-arena && docker exec redis redis-cli ping

# Build on the image that will run it, so that the library and the server have the same libc.
FROM debian:bookworm-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends cmake g++ make
COPY . /arena
RUN cmake -S /arena -B /build -DBUILD_TESTING=OFF && cmake --build /build --parallel \
 && cmake --install /build --prefix /opt/arena

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends redis-server && rm -r /var/lib/apt/lists
COPY --from=build /opt/arena /opt/arena
# Redis calls jemalloc's own functions, so it takes this library; most programs take libarena.so.
ENV LD_PRELOAD=/opt/arena/lib/libarena-compat.so
USER redis
WORKDIR /var/lib/redis
CMD ["redis-server"]
