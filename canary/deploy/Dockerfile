# From the repository's root: docker build -f canary/deploy/Dockerfile -t pitbird .
FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/pitbird \
    && /opt/pitbird/bin/pip install --no-cache-dir -c /source/constraints.txt '/source[postgres,gemini]'

FROM python:3.12-slim
COPY --from=build /opt/pitbird /opt/pitbird
RUN install -d -o 10001 -g 10001 /work
ENV PATH=/opt/pitbird/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /work
EXPOSE 8080 8081
ENTRYPOINT ["pitbird"]
CMD ["canary", "serve", "-c", "/etc/pitbird/canary.yaml"]
