package approval

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// Waiting lists the calls that can still be answered, the most urgent first.
func Waiting(state string) ([]Request, error) {
	files, err := os.ReadDir(folder(state))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	requests := []Request{}
	for _, file := range files {
		if id, ok := strings.CutSuffix(file.Name(), ".json"); ok {
			if request, ok := waiting(folder(state), id); ok {
				requests = append(requests, request)
			}
		}
	}
	slices.SortFunc(requests, func(a, b Request) int { return a.Expires.Compare(b.Expires) })
	return requests, nil
}

// waiting also clears away the request of a process that is gone.
func waiting(dir, id string) (request Request, ok bool) {
	f, err := os.Open(requestFile(dir, id))
	if err != nil {
		return request, false
	}
	defer f.Close()
	if filelock.Shared.Try(f) == nil {
		forget(dir, id)
		return request, false
	}
	_, answered := os.Lstat(answerFile(dir, id))
	err = json.UnmarshalRead(f, &request, loosejson.Options)
	return request, err == nil && answered != nil && request.Format == format && request.ID == id && time.Now().Before(request.Expires)
}

// Give answers the call that waits under id, and returns it.
func Give(state, id string, answer Answer) (Request, error) {
	requests, err := Waiting(state)
	if err != nil {
		return Request{}, err
	}
	i := slices.IndexFunc(requests, func(r Request) bool { return r.ID == id })
	if i >= 0 {
		if err = settle(folder(state), id, answer); !errors.Is(err, fs.ErrExist) {
			return requests[i], err
		}
	}
	return Request{}, fmt.Errorf("%w as %q: it was answered, its wait is over, or the id is mistyped; `metaharness approve` lists what waits", ErrNotWaiting, id)
}

// ErrNotWaiting is an answer that came too late, or for no call.
var ErrNotWaiting = errors.New("no call waits")
