FROM python:3.12.11-slim-bookworm AS build
ARG EXTRAS=registry,rjieba,serve
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY streamdedup streamdedup
RUN python -m venv /opt/streamdedup \
    && /opt/streamdedup/bin/pip install --no-cache-dir --constraint constraints.txt ".[$EXTRAS]"

FROM python:3.12.11-slim-bookworm
COPY --from=build /opt/streamdedup /opt/streamdedup
ENV PATH=/opt/streamdedup/bin:$PATH PYTHONDONTWRITEBYTECODE=1 HF_HOME=/var/cache/streamdedup \
    STREAMDEDUP_PAGE_CACHE=/var/cache/streamdedup/pages.db
# PyTorch looks up the user's name, and a new volume takes its owner from the image.
RUN useradd --uid 10001 --no-create-home streamdedup \
    && install -d -o 10001 -g 10001 /var/lib/streamdedup /var/cache/streamdedup
USER 10001:10001
EXPOSE 8080 9464
ENTRYPOINT ["streamdedup"]
CMD ["run"]
