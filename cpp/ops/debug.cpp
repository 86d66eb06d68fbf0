// Ops that check, print, or call the host program.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

void infer_format(InferContext& c) {
  const auto& pattern = c.attr<std::string>("template");
  const auto& mark = c.attr<std::string>("placeholder");
  if (mark.empty()) fail(Code::kInvalidArgument, "The placeholder must not be empty");
  int marks = 0;
  for (size_t at = pattern.find(mark); at != std::string::npos; at = pattern.find(mark, at + mark.size()))
    ++marks;
  if (marks != c.num_inputs()) {
    fail(Code::kInvalidArgument, "num placeholders in template and num inputs must match: {} vs. {}", marks,
         c.num_inputs());
  }
  c.set_output(0, {});
}

void infer_print_text(InferContext& c) { c.input_with_rank(0, 0); }

constexpr std::string_view kCallAttrs = "token: string; Tin: list(type); Tout: list(type)";

constexpr OpDef kOps[] = {
    {.signature = "Assert(condition: bool, data: T) -> ()",
     .attrs = "T: list(type); summarize: int = 3",
     .flags = kStateful},
    {.signature = "Print(input: T, data: U) -> (output: T)",
     .attrs = "T: type; U: list(type); message: string = ''; first_n: int = -1; summarize: int = 3",
     .infer = infer_same_as_input,
     .flags = kStateful},
    {.signature = "PrintV2(input: string) -> ()",
     .attrs = "output_stream: string = 'stderr'; end: string = '\n'",
     .infer = infer_print_text,
     .flags = kStateful},
    {.signature = "StringFormat(inputs: T) -> (output: string)",
     .attrs = "T: list(type); template: string = '%s'; placeholder: string = '%s'; summarize: int = 3",
     .infer = infer_format},
    // The host adds their kernel. Even the stateless one is never folded, so that it runs only in a run.
    {.signature = "PyFunc(input: Tin) -> (output: Tout)", .attrs = kCallAttrs, .flags = kStateful},
    {.signature = "PyFuncStateless(input: Tin) -> (output: Tout)", .attrs = kCallAttrs, .flags = kStateful},
};

}  // namespace

void add_debug_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
