package machine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/pause"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// How long the console may be out of reach before it counts as unavailable. Once
// approvers can see a call, it outlasts a restart of the console.
const (
	patienceToPost = 3 * time.Second
	patienceToWait = 30 * time.Second

	longestPost = 15 * time.Second // for one that neither answers nor refuses
	retryEvery  = 200 * time.Millisecond
)

// A Console is the [approval.Console] of an environment's user. It reads nothing until a call is held.
type Console struct{ Environ []string }

// Ask implements [approval.Console].
func (console Console) Ask(ctx context.Context, request approval.Request, notOwner bool, posted func(link string)) (approval.Answer, error) {
	c, err := Open(console.Environ)
	if err != nil {
		return approval.Answer{}, unavailable("%v", err)
	}
	defer c.Close()
	asked := wire.Question{Nonce: rand.Text(), Request: request, NotOwner: notOwner}
	asked.Principal, asked.Host, asked.User = journal.Author(console.Environ)
	w := &wait{Client: c, expires: request.Expires.Round(0), posted: posted}
	if w.question, err = loosejson.Encode(asked); err != nil {
		return approval.Answer{}, err
	}
	if len(w.question) > wire.MaxPayload {
		return approval.Answer{}, fmt.Errorf("the console takes a call of up to %d MiB, and this one is larger", wire.MaxPayload>>20)
	}
	return w.run(ctx)
}

// A wait is one question, from its posting to its answer.
type wait struct {
	*Client
	question []byte
	expires  time.Time // by the wall clock, which also runs while a laptop sleeps
	posted   func(link string)
	id       string // once it is posted
}

func (w *wait) run(wanted context.Context) (approval.Answer, error) {
	ctx, cancel := context.WithDeadline(wanted, w.expires)
	defer cancel()
	signed, err := w.awaitAnswer(ctx)
	expired := !time.Now().Before(w.expires)
	if signed == "" || expired || wanted.Err() != nil {
		w.withdraw(expired)
	}
	switch {
	case wanted.Err() != nil:
		return approval.Answer{State: journal.Cancelled}, nil
	case expired && w.id != "":
		return approval.Answer{State: journal.Expired}, nil
	case err != nil:
		return approval.Answer{}, err
	}
	answer, err := wire.OpenAnswer(signed, w.question, w.ConsoleKey)
	if err != nil {
		return approval.Answer{State: journal.Refused, Reason: "the answer that came was refused, since " + err.Error()}, nil
	}
	return answer, nil
}

func (w *wait) awaitAnswer(ctx context.Context) (signed string, err error) {
	var lost time.Time // since when the console is out of reach
	for {
		began := time.Now()
		signed, err = w.poll(ctx)
		switch {
		case err == nil && signed == "":
			lost = time.Time{}
			continue
		case !errors.Is(err, approval.ErrUnavailable):
			return signed, err
		case lost.IsZero() && w.id == "":
			lost = began
		case lost.IsZero():
			lost = time.Now()
		}
		patience := patienceToWait
		if w.id == "" {
			patience = patienceToPost
		}
		if time.Since(lost) > patience || !pause.For(ctx, retryEvery) {
			return "", err
		}
	}
}

// poll posts the question if the console lacks it, as one does that was restored from a backup.
func (w *wait) poll(ctx context.Context) (signed string, err error) {
	if w.id == "" {
		return "", w.post(ctx)
	}
	polling, cancel := context.WithTimeout(ctx, wire.LongestPoll+longestPost)
	defer cancel()
	var answer wire.Signed
	err = w.call(polling, wire.AwaitPath, wire.Wait{ID: w.id}, &answer)
	if isRefusal(err, http.StatusNotFound) {
		return "", w.post(ctx)
	}
	return answer.Note, err
}

func (w *wait) post(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, longestPost)
	defer cancel()
	var posted wire.Posted
	// Rounded up, so that it is this side that ends the wait.
	ask := wire.Ask{Question: w.question, LeftMS: time.Until(w.expires).Milliseconds() + 1}
	if err := w.call(ctx, wire.AskPath, ask, &posted); err != nil {
		return err
	}
	if w.id == "" {
		w.posted(posted.Link)
	}
	w.id = posted.ID
	return nil
}

// withdraw is a courtesy to approvers. With or without it, no later answer is used.
func (w *wait) withdraw(expired bool) {
	if w.id != "" {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = w.call(ctx, wire.WithdrawPath, wire.Wait{ID: w.id, Expired: expired}, &wire.Nothing{})
	}
}
