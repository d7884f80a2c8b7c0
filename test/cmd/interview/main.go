// Command interview writes what each given kube-scheduler binary has into pkg/internal/config/upstream. Run it from the root of the checkout.
package main

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/test/internal/interview"
)

func main() {
	log.SetFlags(0)
	for _, binary := range os.Args[1:] {
		answers, err := interview.Ask(context.Background(), binary)
		if err == nil {
			err = os.WriteFile(answers.File(), []byte(answers.Header()+"\n"+strings.Join(answers.Lines, "\n")+"\n"), 0o644)
		}
		if err != nil {
			log.Fatal("error: ", err)
		}
	}
}
