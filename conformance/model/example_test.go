package model_test

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/metaharness/metaharness/conformance/model"
)

// A run takes the server's URL as its model endpoint. Here a plain request stands in for the vendor.
func ExampleServe() {
	script, err := model.Parse([]byte("- text: Hello from the script."))
	if err != nil {
		log.Panic(err)
	}
	server, err := model.Serve(script, nil)
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()

	const request = `{"model":"any","max_tokens":100,"tools":[{"name":"Read"}],"messages":[{"role":"user","content":"Hi"}]}`
	response, err := http.Post(server.URL+"/v1/messages", "application/json", strings.NewReader(request))
	if err != nil {
		log.Panic(err)
	}
	defer response.Body.Close()
	var reply struct{ Content []struct{ Text string } }
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		log.Panic(err)
	}
	fmt.Println(reply.Content[0].Text)
	// Output: Hello from the script.
}
