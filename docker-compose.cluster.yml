# docker compose -f docker-compose.cluster.yml up --scale worker=4
name: maxmargin-cluster

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: maxmargin
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:-only-for-trying}

x-maxmargin: &maxmargin
  build:
    context: .
    dockerfile: docker/Dockerfile
  environment:
    <<: *s3-keys
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_REGION: us-east-1
    MAXMARGIN_API_KEYS: ${MAXMARGIN_API_KEYS:-}
    MAXMARGIN_PREDICT_KEYS: ${MAXMARGIN_PREDICT_KEYS:-}
    MAXMARGIN_OPEN: ${MAXMARGIN_OPEN:-true} # only because the port is published on loopback
    MAXMARGIN_DATABASE_URL: postgresql://maxmargin@postgres/maxmargin
    PGPASSWORD: ${POSTGRES_PASSWORD:-only-for-trying} # not in the URL, where @ or % would need escaping
    MAXMARGIN_STORAGE_URL: s3://maxmargin/store
    MAXMARGIN_THREADS: ${MAXMARGIN_THREADS:-1}
  depends_on:
    postgres:
      condition: service_healthy
    s3:
      condition: service_started
  restart: unless-stopped

services:
  api:
    <<: *maxmargin
    command: serve --workers 0 --api-processes 2
    ports:
      - "127.0.0.1:8000:8000" # set MAXMARGIN_API_KEYS before publishing it any wider

  worker:
    <<: *maxmargin
    command: worker
    healthcheck:
      disable: true # it has no port; /health/ready counts the live ones
    deploy:
      replicas: 2

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: maxmargin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-only-for-trying}
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U maxmargin
      interval: 2s
      retries: 30
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped

  s3: # makes the bucket at the first write
    image: chrislusf/seaweedfs:4.18
    command: server -dir=/data -s3 -ip=s3 -ip.bind=0.0.0.0 -master.telemetry=false
    environment: *s3-keys
    volumes:
      - store:/data
    stop_grace_period: 1m # it takes longer to stop than the 10 s after which Docker kills it
    restart: unless-stopped

volumes:
  database:
  store:
