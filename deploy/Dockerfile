FROM python:3.12.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY streamdedup streamdedup
RUN python -m venv /opt/streamdedup \
    && /opt/streamdedup/bin/pip install --no-cache-dir --constraint constraints.txt '.[rjieba,serve]'

FROM python:3.12.11-slim-bookworm
COPY --from=build /opt/streamdedup /opt/streamdedup
ENV PATH=/opt/streamdedup/bin:$PATH PYTHONDONTWRITEBYTECODE=1
USER 10001:10001
EXPOSE 9464
ENTRYPOINT ["streamdedup"]
CMD ["run"]
