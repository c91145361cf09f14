services:
  maxmargin:
    build:
      context: .
      dockerfile: docker/Dockerfile
    image: maxmargin
    environment:
      MAXMARGIN_API_KEYS: ${MAXMARGIN_API_KEYS:-}
      MAXMARGIN_PREDICT_KEYS: ${MAXMARGIN_PREDICT_KEYS:-}
      MAXMARGIN_OPEN: ${MAXMARGIN_OPEN:-true} # only because the port is published on loopback
    ports:
      - "127.0.0.1:8000:8000" # remove MAXMARGIN_OPEN before publishing it any wider
    volumes:
      - data:/data
    restart: unless-stopped

volumes:
  data:
