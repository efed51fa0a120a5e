# The site and a CPU worker:  docker build -t kernelhub .
# A CUDA worker:  docker build -t kernelhub-cuda --build-arg BASE=nvidia/cuda:13.0.1-devel-ubuntu24.04 .
ARG BASE=debian:bookworm-slim
FROM ${BASE}

# The compilers stay: a worker builds every kernel that it runs.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates g++ gcc libseccomp2 postgresql-client python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/*

ENV PATH=/opt/kernelhub/bin:$PATH
WORKDIR /usr/src/kernelhub

# Before the source, so that an edit does not install them again.
COPY requirements.txt .
RUN python3 -m venv /opt/kernelhub && pip install --no-cache-dir -r requirements.txt
# The bindings must be of the toolkit's major version to find its NVRTC.
# NVIDIA's runtime mounts its OpenCL driver but does not register it, which would leave only the CPU.
RUN if command -v nvcc; then \
        pip install --no-cache-dir -c requirements.txt pycuda \
            "cuda-bindings==$(nvcc --version | sed -n 's/.*release \([0-9]*\).*/\1/p').*" \
        && mkdir -p /etc/OpenCL/vendors \
        && echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd; \
    fi

COPY . .
RUN pip install --no-cache-dir --no-deps . \
    && useradd --uid 10001 --create-home --home-dir /var/lib/kernelhub kernelhub

USER 10001
WORKDIR /var/lib/kernelhub
ENV KERNELHUB_DATA_DIR=/var/lib/kernelhub
EXPOSE 8000
ENTRYPOINT ["kernelhub"]
CMD ["serve", "--host", "0.0.0.0"]
