package machine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"

	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/store/record"
)

// noteRuns takes the folders from this machine's own journal. The console never names one.
func (p *Pusher) noteRuns(s *journal.Segment) {
	for _, closed := range s.NewRuns() {
		if p.Records && closed.Record != "" && !p.failed[closed.Manifest] {
			p.runs[closed.Manifest] = closed.Record
		}
	}
}

func (p *Pusher) pushRecords(ctx context.Context) error {
	for some := range slices.Chunk(slices.Sorted(maps.Keys(p.runs)), wire.MaxItems) {
		var lacking wire.Records
		if err := p.call(ctx, wire.OfferPath, wire.Records{Manifests: some}, &lacking); err != nil {
			return err
		}
		for _, manifest := range some {
			if slices.Contains(lacking.Manifests, manifest) {
				err := p.pushRecord(ctx, p.runs[manifest], manifest)
				if errors.Is(err, approval.ErrUnavailable) || isRefusal(err, http.StatusConflict) {
					return err
				}
				if err != nil {
					p.failed[manifest] = true
					p.report(fmt.Sprintf("the record in %s was not sent: %v", p.runs[manifest], err))
				}
			}
			delete(p.runs, manifest)
		}
	}
	return nil
}

func (p *Pusher) pushRecord(ctx context.Context, dir, manifestDigest string) error {
	folder, err := os.OpenRoot(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil // runs are pruned as a matter of course
	}
	if err != nil {
		return err
	}
	defer folder.Close()
	manifest, err := record.Open(dir)
	if err != nil {
		return err
	}
	if manifest.Digest != manifestDigest {
		return errors.New("its manifest is not the one that the journal recorded")
	}
	next := wire.Piece{File: record.ManifestName}
	isNext := func(file record.Entry) bool { return file.Name == next.File }
	for next.File != "" {
		if next.File != record.ManifestName && !slices.ContainsFunc(manifest.Files, isNext) {
			return fmt.Errorf("the console asked for %q, which is no part of it", next.File)
		}
		upload := wire.Upload{Manifest: manifestDigest, Piece: next}
		if upload.Data, err = readPiece(folder, next); err != nil {
			return err
		}
		if err := p.call(ctx, wire.UploadPath, upload, &next); err != nil {
			return err
		}
		if next == upload.Piece {
			return fmt.Errorf("%s is shorter than its manifest says", next.File)
		}
	}
	p.Runs++
	return nil
}

func readPiece(folder *os.Root, piece wire.Piece) ([]byte, error) {
	file, err := folder.Open(piece.File)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, piece.Offset, wire.MaxPayload))
}
