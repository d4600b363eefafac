FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY requirements/runtime.txt requirements/
RUN python -m venv /opt/trialbook \
    && /opt/trialbook/bin/pip install --quiet --no-cache-dir --require-hashes -r requirements/runtime.txt
COPY pyproject.toml README.md ./
COPY migrations migrations
COPY app app
RUN /opt/trialbook/bin/pip install --quiet --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
# A new volume takes its owner and mode from /data.
RUN useradd --uid 10001 --no-create-home --home-dir /data trialbook && install -d -o trialbook -m 0700 /data
COPY --from=build /opt/trialbook /opt/trialbook
ENV PATH=/opt/trialbook/bin:$PATH TRIALBOOK_DATA_DIR=/data
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
ENTRYPOINT ["trialbook"]
CMD ["serve", "--host", "0.0.0.0"]
