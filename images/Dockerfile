# Gives the same image as `make image`. From the root of the checkout: docker build -f images/Dockerfile .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN make build VERSION="$VERSION" && chmod 0755 bin/kube-scheduler-operator && chmod 0644 manifests/*

FROM scratch
COPY --from=build /src/bin/kube-scheduler-operator /usr/bin/
COPY --from=build /src/manifests/*.yaml /src/manifests/image-references /manifests/
LABEL io.openshift.release.operator=true
ENV PATH=/usr/bin
USER 65532:65532
ENTRYPOINT ["kube-scheduler-operator"]
