# PostgreSQL with Apache AGE, and Qdrant, for a store that several machines share.
# docs/store-servers.md has the settings that go with it.
name: brain-inject

services:
  postgres:
    image: apache/age:release_PG17_1.6.0
    environment:
      POSTGRES_USER: brain
      POSTGRES_DB: brain
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    ports:
      - ${BIND:-127.0.0.1}:5432:5432
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=brain]
      interval: 5s
    restart: unless-stopped

  qdrant:
    image: qdrant/qdrant:v1.21.0
    environment:
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:?choose a key for Qdrant}
      QDRANT__TELEMETRY_DISABLED: "true"
    ports:
      - ${BIND:-127.0.0.1}:6333:6333
    volumes:
      - qdrant:/qdrant/storage
    restart: unless-stopped

volumes:
  postgres:
  qdrant:
