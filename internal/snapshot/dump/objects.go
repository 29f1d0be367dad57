package dump

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/bufferkeeper/buffer-keeper/internal/decode"
)

const (
	// etcd stores up to 1.5 MiB, and indenting adds to that.
	maxObjectBytes = 16 << 20
	// Items wait for the end of their list if only that tells their kind.
	maxWaitingBytes = 64 << 20
	maxListDepth    = 10
)

var (
	errCutOff         = errors.New("it is cut off: make the dump again")
	errMaybeCut       = errors.New("is the file cut off")
	errObjectTooLarge = fmt.Errorf("an object is %w of %d MiB", decode.ErrTooLarge, maxObjectBytes>>20)
	errNotObjects     = errors.New("it does not hold Kubernetes objects: make it with " + dumpCommand)
)

type visitor func(head header, encoded jsontext.Value) error

// walker streams JSON, and holds one object at a time.
type walker struct {
	*jsontext.Decoder
	limit *limitedReader
	visit visitor
	depth int
}

// limitedReader fails once more has been read than one object may have.
type limitedReader struct {
	io.Reader
	left int
}

func (r *limitedReader) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, errObjectTooLarge
	}
	n, err := r.Reader.Read(p[:min(len(p), r.left)])
	r.left -= n
	return n, err
}

func newWalker(text io.Reader, visit visitor, depth int) walker {
	limited := &limitedReader{Reader: text}
	return walker{jsontext.NewDecoder(limited, leniently), limited, visit, depth}
}

func (w walker) documents() error {
	for {
		w.limit.left = maxObjectBytes
		token, err := w.ReadToken()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case token.Kind() == '{':
			err = w.listOrObject()
		case token.Kind() == '[':
			err = w.bareItems()
		default:
			err = errNotObjects
		}
		if err != nil {
			return explainJSON(err)
		}
	}
}

func explainJSON(err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errCutOff
	case errors.Is(err, errObjectTooLarge):
		return errObjectTooLarge
	case isSyntax && strings.Contains(err.Error(), "exceeded max depth"):
		return errors.New("nested deeper than the limit of 10000 levels")
	case isSyntax && strings.Contains(err.Error(), string(utf8.RuneError)):
		return fmt.Errorf("byte %d is not text: %w?", syntax.ByteOffset, errMaybeCut)
	case isSyntax:
		return fmt.Errorf("not valid JSON at byte %d: %w; JSON takes no comments, messages or --- between objects", syntax.ByteOffset, syntax.Err)
	}
	return err
}

// listOrObject reads one JSON object. It cannot know which it is until the end, as kubectl prints a list's kind after its items.
func (w walker) listOrObject() error {
	fields := map[string]jsontext.Value{}
	var kindless []jsontext.Value
	isList := false
	for w.PeekKind() != '}' {
		token, err := w.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		if isList = isList || name == "items"; name == "items" && w.PeekKind() == '[' {
			var listKind kind
			_ = json.Unmarshal(fields["kind"], &listKind) // Not known yet, or checked below.
			if _, err = w.ReadToken(); err == nil {
				kindless, err = w.items(listKind.ofItems())
			}
		} else {
			var value jsontext.Value
			value, err = w.ReadValue()
			fields[name] = value.Clone()
		}
		if err != nil {
			return err
		}
	}
	if _, err := w.ReadToken(); err != nil {
		return err
	}
	encoded, err := json.Marshal(fields, leniently)
	if err != nil {
		return err
	}
	if isList {
		return w.endList(encoded, kindless)
	}
	return w.visitAll("", encoded)
}

func (w walker) endList(encoded jsontext.Value, kindless []jsontext.Value) error {
	var list struct {
		header
		Metadata struct {
			Continue string `json:"continue"`
		} `json:"metadata"`
	}
	if err := json.Unmarshal(encoded, &list, leniently); err != nil {
		return decode.Explain(err)
	}
	switch {
	case list.Metadata.Continue != "":
		return errors.New("it is only one page of a list: make it with " + dumpCommand)
	case list.header != header{} && !list.Kind.isList():
		// YAML has no closing bracket, but kubectl prints the kind last.
		return fmt.Errorf("a list lacks its kind: %w?", errMaybeCut)
	}
	return w.visitAll(list.Kind.ofItems(), kindless...)
}

func (w walker) bareItems() error {
	kindless, err := w.items("")
	if err != nil {
		return err
	}
	return w.visitAll("", kindless...)
}

// items reads to the end of an array, and returns the items whose kind only the list can tell.
func (w walker) items(itemKind kind) (kindless []jsontext.Value, err error) {
	waiting := 0
	for w.limit.left = maxObjectBytes; w.PeekKind() != ']'; w.limit.left = maxObjectBytes {
		item, err := w.ReadValue()
		if err != nil {
			return nil, err
		}
		if err := w.object(itemKind, item); errors.Is(err, errNoKind) && waiting < maxWaitingBytes {
			kindless, waiting = append(kindless, item.Clone()), waiting+len(item)+64
		} else if err != nil {
			return nil, err
		}
	}
	_, err = w.ReadToken()
	return kindless, err
}

func (w walker) visitAll(itemKind kind, objects ...jsontext.Value) error {
	for _, encoded := range objects {
		if err := w.object(itemKind, encoded); err != nil {
			return err
		}
	}
	return nil
}

func (w walker) object(itemKind kind, encoded jsontext.Value) error {
	head, err := identify(encoded, itemKind)
	switch {
	case err != nil:
		return err
	case head.Kind == "Status" || head.Kind == "Table":
		return fmt.Errorf("it holds the API server's %s, not objects: make it with %s", strings.ToLower(string(head.Kind)), dumpCommand)
	case head.Kind != "List" && head.Kind.ofItems() != nodeKind && head.Kind.ofItems() != podKind:
		return w.visit(head, encoded)
	case !bytes.Contains(encoded, []byte(`"items"`)):
		return fmt.Errorf("a list lacks its items, so %w", errCutOff)
	case w.depth == maxListDepth:
		return fmt.Errorf("lists are nested deeper than the limit of %d levels", maxListDepth)
	}
	return newWalker(bytes.NewReader(encoded), w.visit, w.depth+1).documents()
}
