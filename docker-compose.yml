services:
  maxmargin:
    build:
      context: .
      dockerfile: docker/Dockerfile
    image: maxmargin
    ports:
      - "127.0.0.1:8000:8000" # loopback only, since anyone who reaches the API can do everything
    volumes:
      - data:/data
    restart: unless-stopped

volumes:
  data:
