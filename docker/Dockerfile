# Any Debian-based image with Python 3.11 or newer, its venv module and its headers.
ARG BASE_IMAGE=python:3.12-slim

FROM ${BASE_IMAGE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev
RUN python3 -m venv /opt/maxmargin
WORKDIR /source
COPY pyproject.toml setup.py MANIFEST.in README.md constraints.txt ./
COPY core core
COPY service service
RUN /opt/maxmargin/bin/pip install --no-cache-dir -c constraints.txt '.[embeddings,onnx,postgres,s3]'

FROM ${BASE_IMAGE}
RUN useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin maxmargin \
    && install -d -o maxmargin -g maxmargin /data
COPY --from=build /opt/maxmargin /opt/maxmargin
# The user has no home for the hub's downloads, and the store keeps its own copy of them.
ENV PATH=/opt/maxmargin/bin:$PATH \
    HF_HOME=/tmp/huggingface \
    MAXMARGIN_HOME=/data \
    MAXMARGIN_HOST=0.0.0.0 \
    ORT_DISABLE_TELEMETRY=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["python", "-c", \
    "import http.client, sys; from maxmargin_service.settings import Settings; c = http.client.HTTPConnection('127.0.0.1', Settings().port); c.request('GET', '/health/ready'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["maxmargin"]
CMD ["serve"]
