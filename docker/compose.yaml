name: odelab

services:
  course:
    image: odelab
    build:
      context: ..
      dockerfile: docker/Dockerfile
    pull_policy: never
    ports:
      - "127.0.0.1:8888:8888"
    volumes:
      - work:/home/student

volumes:
  work:
