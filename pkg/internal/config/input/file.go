package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/scheduler-operator/kube-scheduler-operator/pkg/internal/kube/guard"
)

const limitMiB = 4

var (
	// mentionsOurs tells a broken file of ours from another tool's, which is not ours to judge.
	mentionsOurs = regexp.MustCompile(`KubeScheduler|kubescheduler\.|assignments\.kube-valet\.io|SecondaryScheduler|pluginConfig`)

	errInterrupted = errors.New("interrupted")
)

func readPath(ctx context.Context, path string, stdin io.Reader) *finder {
	found := &finder{}
	if root, isFolder := Folder(path); isFolder {
		found.readFolder(ctx, path, root)
	} else {
		found.readFile(ctx, path, stdin, false)
	}
	return found
}

// readFolder passes over hidden files and folders, such as .git, and follows no link to a folder.
func (f *finder) readFolder(ctx context.Context, folder, root string) {
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch hidden := path != root && strings.HasPrefix(entry.Name(), "."); {
		case ctx.Err() != nil:
			return errInterrupted
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err != nil:
			f.Failures = append(f.Failures, Failure{path, WithoutPath(err)})
		case !hidden && DataName.MatchString(entry.Name()):
			if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
				f.readFile(ctx, path, nil, true)
			}
		}
		return nil
	})
	if err != nil {
		f.Failures = append(f.Failures, Failure{folder, err})
	}
}

// readFile keeps nothing of a file that fails. In a folder, only what looks like ours counts.
func (f *finder) readFile(ctx context.Context, name string, stdin io.Reader, inFolder bool) {
	var data []byte
	err := Open(ctx, name, stdin, func(file io.Reader, _ int64) (err error) {
		data, err = io.ReadAll(io.LimitReader(file, limitMiB<<20+1))
		return err
	})
	if err != nil && ctx.Err() == nil {
		f.Failures = append(f.Failures, Failure{name, WithoutPath(err)})
		return
	}
	one := &finder{file: name, choosy: inFolder, yaml: guard.YAML{AliasMiB: maxAliasMiB}}
	switch err := one.visitFile(data); {
	case ctx.Err() != nil:
		f.Failures = append(f.Failures, Failure{name, errInterrupted})
	case err == nil:
		f.join(one)
	case !inFolder || mentionsOurs.Match(asUTF8(data)):
		f.Failures = append(f.Failures, Failure{name, err})
	}
}

func (f *finder) visitFile(data []byte) error {
	if len(data) > limitMiB<<20 {
		return fmt.Errorf("is larger than the limit of %d MiB", limitMiB)
	}
	documents, err := f.decodeDocuments(data)
	if err != nil {
		return err
	}
	for i, document := range documents {
		f.place = fmt.Sprintf("document %d", i+1)
		if err := f.visit(document); err != nil && len(documents) > 1 {
			return fmt.Errorf("document %d: %w", i+1, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
