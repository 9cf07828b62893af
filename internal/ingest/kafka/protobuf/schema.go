// Package protobuf reads messages of Protocol Buffers in a schema registry's
// framing, by the text of the schema that wrote them.
package protobuf

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// Schema is one .proto file, with all that it imports.
type Schema struct {
	messages []declared
}

// declared is a message as the text declares it. A frame's indexes count these,
// and so leave out the entry that a compiler adds for each map.
type declared struct {
	descriptor protoreflect.MessageDescriptor
	nested     []declared
}

// Parse compiles a schema. imports holds the texts that it refers to, by the names of their files.
//
// It looks only at what decides how a message is read. A registry takes options
// that are defined nowhere, and imports that it does not hold, and refusing those
// would lose every event.
func Parse(text string, imports map[string]string) (_ *Schema, err error) {
	defer func() {
		// The library's own compiler guards its parser in the same way.
		if recover() != nil {
			err = errors.New("the parser could not read it")
		}
	}()
	c := compiler{texts: imports, begun: map[string]bool{}}
	file, tree, err := c.compile("(schema)", text)
	if err != nil {
		return nil, err
	}
	messages := declaredIn(tree.Decls, file.Messages())
	if len(messages) == 0 {
		return nil, errors.New("it declares no message")
	}
	return &Schema{messages}, nil
}

func declaredIn[Element ast.Node](elements []Element, compiled protoreflect.MessageDescriptors) (all []declared) {
	for _, element := range elements {
		if node, isMessage := ast.Node(element).(*ast.MessageNode); isMessage {
			descriptor := compiled.ByName(protoreflect.Name(node.Name.Val))
			all = append(all, declared{descriptor, declaredIn(node.Decls, descriptor.Messages())})
		}
	}
	return all
}

type compiler struct {
	texts map[string]string
	begun map[string]bool
	files protoregistry.Files
}

func (c *compiler) compile(name, text string) (protoreflect.FileDescriptor, *ast.FileNode, error) {
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(name, strings.NewReader(text), handler)
	if err != nil {
		return nil, nil, err
	}
	// Validation would refuse a map's entry that is written out, as registries write it.
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, nil, err
	}
	if _, err := options.InterpretUnlinkedOptions(parsed); err != nil {
		return nil, nil, err
	}
	description := parsed.FileDescriptorProto()
	description.Service = nil
	description.Extension = nil
	trim(description.MessageType)
	file, err := c.link(description)
	return file, tree, err
}

// trim takes out extensions, which are not read, and settles the defaults that name an enum's value.
func trim(messages []*descriptorpb.DescriptorProto) {
	for _, message := range messages {
		message.Extension = nil
		trim(message.NestedType)
		for _, field := range message.Field {
			for _, option := range field.GetOptions().GetUninterpretedOption() {
				if len(option.Name) == 1 && option.Name[0].GetNamePart() == "default" && !option.Name[0].GetIsExtension() {
					field.DefaultValue = option.IdentifierValue
				}
			}
		}
	}
}

func (c *compiler) link(description *descriptorpb.FileDescriptorProto) (protoreflect.FileDescriptor, error) {
	for _, name := range description.Dependency {
		if err := c.load(name); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	file, err := protodesc.NewFile(description, &c.files)
	if err != nil {
		return nil, err
	}
	return file, c.files.RegisterFile(file)
}

var standardImports = protocompile.WithStandardImports(protocompile.CompositeResolver{})

// load compiles an import. One that is nowhere stands as an empty file, which is
// enough if it gives only options.
func (c *compiler) load(name string) error {
	if c.begun[name] {
		return nil
	}
	c.begun[name] = true
	if standard, err := standardImports.FindFileByPath(name); err == nil {
		_, err := c.link(protodesc.ToFileDescriptorProto(standard.Desc))
		return err
	}
	text, given := c.texts[name]
	if !given {
		text = `syntax = "proto3"; ` + builtIn[name]
	}
	_, _, err := c.compile(name, text)
	return err
}

// builtIn has the layouts of the commoner types that Confluent's serialisers use with no reference.
var builtIn = map[string]string{
	"confluent/type/decimal.proto": "package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }",
	"google/type/date.proto":       "package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }",
	"google/type/timeofday.proto":  "package google.type; message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }",
	"google/type/decimal.proto":    "package google.type; message Decimal { string value = 1; }",
	"google/type/money.proto":      "package google.type; message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }",
	"google/type/latlng.proto":     "package google.type; message LatLng { double latitude = 1; double longitude = 2; }",
}
