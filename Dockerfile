FROM python:3.11-slim-trixie AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/breeze UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /src
# Dependencies change less often than code, so they get a layer of their own.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY README.md ./
COPY proto proto
COPY services services
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.11-slim-trixie
RUN useradd --uid 10001 --create-home breeze
COPY --from=build /opt/breeze /opt/breeze
ENV PATH=/opt/breeze/bin:$PATH
USER 10001
WORKDIR /home/breeze
ENTRYPOINT ["breeze"]
CMD ["--help"]
