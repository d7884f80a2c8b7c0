// Command image writes the operator's image as an archive, without a daemon.
package main

import (
	"flag"
	"log"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/image"
)

func main() {
	binary := flag.String("binary", "bin/kube-scheduler-operator", "the operator, built for Linux without cgo")
	manifests := flag.String("manifests", "manifests", "the payload's folder")
	name := flag.String("name", "", "the image's name and tag")
	output := flag.String("output", "", "the archive to write")
	flag.Parse()
	log.SetFlags(0)
	if *name == "" || *output == "" {
		log.Fatal("error: -name and -output are required")
	}

	operator, err := image.Operator(*binary, *manifests)
	if err == nil {
		err = operator.Write(*output, *name)
	}
	if err != nil {
		log.Fatal("error: ", err)
	}
}
