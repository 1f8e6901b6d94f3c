package runner

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"net/http"
	"slices"

	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/protocol"
)

// maxImage is above what a model's API takes. A vendor scales a large image down.
const maxImage = 20 << 20

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// loadImages gives each image its data and its true type.
func loadImages(images []protocol.Image) (loaded []protocol.Image, err error) {
	for i, image := range images {
		name := cmp.Or(image.Path, fmt.Sprintf("image %d", i+1))
		if image.Path != "" {
			if image.Data, err = textfile.ReadStart(image.Path, maxImage+1); err != nil {
				return nil, textfile.Explain(image.Path, err)
			}
		}
		mediaType := http.DetectContentType(image.Data)
		switch {
		case len(image.Data) > maxImage:
			return nil, fmt.Errorf("%s is over the limit of %d MiB; scale it down", name, maxImage>>20)
		case !slices.Contains(imageTypes, mediaType):
			return nil, fmt.Errorf("%s is not a PNG, JPEG, GIF or WebP image; convert it", name)
		case isCutShort(mediaType, image.Data):
			return nil, fmt.Errorf("%s is cut short, and a vendor may leave it out; save it again", name)
		}
		loaded = append(loaded, protocol.Image{MediaType: mediaType, Data: image.Data})
	}
	return loaded, nil
}

// isCutShort looks for an image's end, since decoding one could take any amount of memory.
func isCutShort(mediaType string, data []byte) bool {
	switch mediaType {
	case "image/png":
		return !bytes.Contains(data, []byte("IEND\xae\x42\x60\x82"))
	case "image/jpeg":
		return !bytes.Contains(data, []byte("\xff\xd9")) // other data may follow it
	case "image/gif":
		return !bytes.HasSuffix(bytes.TrimRight(data, "\x00\r\n"), []byte(";"))
	}
	const riffHeader = 8 // its last four bytes are the size of the rest
	return int64(binary.LittleEndian.Uint32(data[4:])) > int64(len(data)-riffHeader)
}

// withImages returns a command whose images are loaded. The caller's own is left as it is.
func withImages(payload protocol.CommandPayload) (protocol.CommandPayload, error) {
	switch message := payload.(type) {
	case *protocol.MessageInject:
		if message.Images != nil {
			images, err := loadImages(*message.Images)
			return &protocol.MessageInject{Text: message.Text, Images: &images}, err
		}
	case *protocol.Steer:
		if message.Images != nil {
			images, err := loadImages(*message.Images)
			return &protocol.Steer{Text: message.Text, Images: &images}, err
		}
	}
	return payload, nil
}
