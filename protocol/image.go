package protocol

import "fmt"

// An Image goes to the model with a message. It has either Data, which is base64
// on the wire, or the Path of a file for the run to read.
type Image struct {
	MediaType string `json:"media_type,omitempty"` // if it is left out, the data says it
	Data      []byte `json:"data,omitempty"`
	Path      string `json:"path,omitempty"`
}

func validateImages(images *[]Image) error {
	if images == nil {
		return nil
	}
	for i, image := range *images {
		if (len(image.Data) == 0) == (image.Path == "") {
			return fmt.Errorf(`image %d needs either "data", in base64, or a "path"`, i+1)
		}
	}
	return nil
}
