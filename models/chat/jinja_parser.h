// The syntax tree of a template.
#pragma once

#include <string>
#include <vector>

#include "models/chat/jinja_lexer.h"
#include "models/chat/jinja_value.h"

namespace hardwire::jinja {

struct Node {
  // Each comment lists the children.
  enum class Kind {
    kSequence,  // statements
    kPrint,     // value
    kIf,        // condition and body, for each branch; `else` has the condition true
    kFor,       // target (a kVariable or a kList of them), sequence, condition, body, else
    kSet,       // target (as for kFor, or a kAttribute), value
    kScope,     // a body, whose variables are local to it
    kBreak,     //
    kContinue,  //

    kLiteral,      //
    kVariable,     //
    kList,         // items
    kMapping,      // key and value, for each field
    kAttribute,    // object
    kIndex,        // object, index
    kSlice,        // object, start, stop, step
    kCall,         // function, arguments
    kMethod,       // object, arguments
    kFilter,       // subject, arguments
    kTest,         // subject, arguments
    kKeyword,      // the value of an argument
    kNot,          // operand
    kLogic,        // left, right
    kOperator,     // left, right
    kConditional,  // value, condition, otherwise
  };

  Kind kind;
  int line = 0;
  std::string name;  // Of a variable, attribute, method, filter, test, keyword or operator.
  std::vector<Node> children;
  Value literal;
  int nesting = 0;
};

// Returns a kSequence that nests at most kMaxNesting levels deep.
Node parse(const std::vector<Token>& tokens);

}  // namespace hardwire::jinja
