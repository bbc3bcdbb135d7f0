FROM python:3.12-slim

WORKDIR /source
COPY pyproject.toml README.md ./
COPY clients/python/eyeful clients/python/eyeful
COPY stream_app stream_app
COPY workers workers
RUN pip install --no-cache-dir '.[all]' \
    && useradd --create-home --uid 1000 eyeful \
    && install -d -o eyeful /data /cache

# By number, or Kubernetes cannot tell that it is not root.
USER 1000:1000
WORKDIR /home/eyeful
ENV EYEFUL_DATA=/data EYEFUL_HOST=0.0.0.0 XDG_CACHE_HOME=/cache
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=15s --start-period=10m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["eyeful"]
CMD ["serve"]
