package flightsvc

import (
	"context"
	"errors"
	"fmt"
	"strings"

	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"chevron/catalog"
	"chevron/engine"
	"chevron/fault"
	"chevron/types"
)

// catalogOption is the session option for the current catalog, of which there is one.
const catalogOption = "catalog"

func (c caller) setOptions(ctx context.Context, request *pb.SetSessionOptionsRequest) (proto.Message, error) {
	if err := c.reportLoss(); err != nil {
		return nil, err
	}
	failures := map[string]*pb.SetSessionOptionsResult_Error{}
	for name, value := range request.GetSessionOptions() {
		err := c.setOption(ctx, name, value)
		if errors.Is(err, engine.ErrNotKept) {
			return nil, err // the reply has no room for the way out
		}
		if err != nil {
			cause := pb.SetSessionOptionsResult_INVALID_NAME
			if _, known := c.options()[strings.ToLower(name)]; known {
				cause = pb.SetSessionOptionsResult_INVALID_VALUE
			}
			failures[name] = &pb.SetSessionOptionsResult_Error{Value: cause}
		}
	}
	return &pb.SetSessionOptionsResult{Errors: failures}, nil
}

// setOption gives an option its default if the value is empty.
func (c caller) setOption(ctx context.Context, name string, value *pb.SessionOptionValue) error {
	var text string
	switch value := value.GetOptionValue().(type) {
	case *pb.SessionOptionValue_StringValue:
		text = value.StringValue
	case *pb.SessionOptionValue_Int64Value:
		text = fmt.Sprint(value.Int64Value)
	case *pb.SessionOptionValue_StringListValue_:
		text = strings.Join(value.StringListValue.GetValues(), ",")
	case *pb.SessionOptionValue_BoolValue, *pb.SessionOptionValue_DoubleValue:
		return fault.New(fault.Invalid, "no option is a boolean or a fraction")
	}
	switch {
	case strings.EqualFold(name, catalogOption):
		if text != "" && !strings.EqualFold(text, catalog.DefaultCatalog) {
			return fault.New(fault.NotFound, "there is no catalog %q", text)
		}
		return nil
	case strings.EqualFold(name, compressionOption):
		if _, err := compressionOptions(text); err != nil {
			return err
		}
		if err := c.MayKeep("set "+compressionOption, false); err != nil {
			return err
		}
		c.service.mu.Lock()
		defer c.service.mu.Unlock()
		c.compression = text
		return nil
	case text == "":
		return c.Reset(ctx, name)
	}
	return c.Set(ctx, name, text)
}

// options returns the value of each session option, by lower-case name.
func (c caller) options() map[string]*pb.SessionOptionValue {
	values := c.Settings()
	values[catalogOption] = types.VarcharOf(catalog.DefaultCatalog)
	c.service.mu.Lock()
	values[compressionOption] = types.VarcharOf(c.compression)
	c.service.mu.Unlock()
	options := map[string]*pb.SessionOptionValue{}
	for name, value := range values {
		option := &pb.SessionOptionValue{OptionValue: &pb.SessionOptionValue_StringValue{StringValue: value.String()}}
		if value.Type == types.BigInt {
			option.OptionValue = &pb.SessionOptionValue_Int64Value{Int64Value: types.As[int64](value)}
		}
		options[strings.ToLower(name)] = option
	}
	return options
}

func (c caller) getOptions(context.Context, *pb.GetSessionOptionsRequest) (proto.Message, error) {
	return &pb.GetSessionOptionsResult{SessionOptions: c.options()}, c.reportLoss()
}
