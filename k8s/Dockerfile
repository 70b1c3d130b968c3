# From the root of the repository: docker build -f k8s/Dockerfile -t fhcr-dask:0.2.0 .
ARG BASE=docker.io/library/python:3.11.13-slim-bookworm
FROM ${BASE}

RUN python3 -m venv /opt/fhcr
ENV PATH=/opt/fhcr/bin:$PATH
COPY requirements.txt /src/
RUN pip install --no-cache-dir -r /src/requirements.txt

COPY pyproject.toml README.md grid.toml /src/
COPY fhcr_dask /src/fhcr_dask
COPY jobs /src/jobs
COPY k8s /src/k8s
RUN pip install --no-cache-dir --no-deps /src \
    && useradd --uid 10001 --user-group --create-home fhcr \
    && install -d -o fhcr -g root -m 775 /var/cache/numba

# Numba's cache holds for one kind of CPU. Naming a kind lets nodes use what the build machine compiled.
# x86-64-v3 needs AVX2. On Arm, or without AVX2: --build-arg CPU=generic
ARG CPU=x86-64-v3
ENV NUMBA_CACHE_DIR=/var/cache/numba NUMBA_CPU_NAME=${CPU} NUMBA_CPU_FEATURES="" PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /home/fhcr
RUN fhcr-dask submit /src/k8s/kernels.toml --workers 1 --storage /tmp/kernels && rm -r /tmp/kernels \
    && cp /src/grid.toml .
CMD ["fhcr-dask", "submit", "grid.toml"]
