package faultproxy

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Verb is what a request does, as RBAC names it.
type Verb string

// The verbs of resource requests. Any other request has its HTTP method, in lower case.
const (
	Get              Verb = "get"
	List             Verb = "list"
	Watch            Verb = "watch"
	Create           Verb = "create"
	Update           Verb = "update"
	Patch            Verb = "patch"
	Delete           Verb = "delete"
	DeleteCollection Verb = "deletecollection"
)

// Request is a request in the terms of Kubernetes.
type Request struct {
	Time time.Time
	Verb Verb
	// Resource is empty for paths such as /version and for discovery.
	Resource, Subresource string
	// Name is empty for a create, which has it in the body.
	Namespace, Name string
	Path            string
	Query           url.Values
}

// IsWrite reports whether the request asks for a change.
func (r Request) IsWrite() bool {
	switch r.Verb {
	case Create, Update, Patch, Delete, DeleteCollection:
		return true
	default:
		return false
	}
}

func describe(r *http.Request) Request {
	request := Request{Time: time.Now(), Verb: Verb(strings.ToLower(r.Method)), Path: r.URL.Path, Query: r.URL.Query()}
	parts := afterVersion(r.URL.Path)
	if len(parts) == 0 {
		return request
	}
	// A namespace's own subresources look like resources within it.
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		request.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	request.Resource, request.Name, request.Subresource = parts[0], parts[1], parts[2]

	watch, _ := strconv.ParseBool(request.Query.Get("watch"))
	switch collection := request.Name == ""; {
	case r.Method == http.MethodPost:
		request.Verb = Create
	case r.Method == http.MethodPut:
		request.Verb = Update
	case r.Method == http.MethodDelete && collection:
		request.Verb = DeleteCollection
	case r.Method == http.MethodGet && collection && watch:
		request.Verb = Watch
	case r.Method == http.MethodGet && collection:
		request.Verb = List
	}
	return request
}

// afterVersion splits what follows /api/VERSION or /apis/GROUP/VERSION.
func afterVersion(path string) []string {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		return parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		return parts[3:]
	default:
		return nil
	}
}
