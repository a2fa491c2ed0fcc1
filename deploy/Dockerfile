# The server, the tools and nudge-worker in one image. From the repository's root:
#
#   docker build -f deploy/Dockerfile -t nudge:cpu .
#   docker build -f deploy/Dockerfile -t nudge:cuda --build-arg VARIANT=cuda .
#
# Add --build-arg LEROBOT=yes for workers that serve a LeRobot checkpoint.

FROM mambaorg/micromamba:2.3.2 AS conda
USER root
SHELL ["/bin/bash", "-euo", "pipefail", "-c"]

FROM conda AS build
RUN micromamba create --yes --prefix /tools --override-channels --channel conda-forge rattler-build
COPY . /source
RUN PATH=/tools/bin:$PATH /source/deploy/conda/build /channel

FROM conda AS environment
COPY --from=build /channel /channel
COPY extras/lerobot.txt /
# cpu or cuda. The package is the same; only the build of LibTorch and PyTorch differs.
ARG VARIANT=cpu
ARG LEROBOT=no
# The builder has no GPU, so the solver is told which CUDA the driver will offer.
ARG CONDA_OVERRIDE_CUDA=12.9
RUN packages=(nudge "pytorch=*=$VARIANT*" safetensors curl); \
    if [[ $LEROBOT == yes ]]; then packages+=(pip torchvision); fi; \
    micromamba create --yes --prefix /opt/nudge --override-channels \
      --channel /channel --channel conda-forge "${packages[@]}"; \
    if [[ $LEROBOT == yes ]]; then /opt/nudge/bin/pip install --no-cache-dir -r /lerobot.txt; fi

FROM debian:12-slim
RUN useradd --uid 10001 --user-group --no-log-init --home-dir /tmp nudge \
    && install -d -o nudge -g nudge -m 700 /var/lib/nudge
COPY --from=environment /opt/nudge /opt/nudge
# With USER set, PyTorch also runs under a user id that the image does not know.
ENV PATH=/opt/nudge/bin:$PATH HOME=/tmp USER=nudge NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
WORKDIR /var/lib/nudge
EXPOSE 7470 7471 7480
CMD ["nudge-server", "--help"]
