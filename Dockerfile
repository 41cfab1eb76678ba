FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/threadshot \
    && /opt/threadshot/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim
# The embedded model needs OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --home-dir /data --create-home threadshot
COPY --from=build /opt/threadshot /opt/threadshot
ENV PATH=/opt/threadshot/bin:$PATH \
    HOME=/data \
    THREADSHOT_MONITORING_LISTEN=0.0.0.0:8701
USER 10001
# config.toml, the SQLite file and downloaded models all live here.
WORKDIR /data
VOLUME /data
EXPOSE 8701
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8701); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["threadshot"]
CMD ["serve"]
