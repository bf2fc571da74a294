#include "system/Formula.h"

#include <algorithm>
#include <deque>

#include "lepton/CustomFunction.h"
#include "lepton/Operation.h"
#include "lepton/Parser.h"

namespace PotMap {
namespace {

using Lepton::ExpressionTreeNode;
using Lepton::Operation;

class One : public Lepton::CustomFunction {
public:
    explicit One(int numArguments) : numArguments(numArguments) {}

    int getNumArguments() const override { return numArguments; }
    double evaluate(const double* /*arguments*/) const override { return 1; }
    double evaluateDerivative(const double* /*arguments*/, const int* /*orders*/) const override { return 0; }
    CustomFunction* clone() const override { return new One(numArguments); }

private:
    int numArguments;
};

void collectTerms(const ExpressionTreeNode& node, bool isNegated, std::vector<Formula>& terms) {
    const Operation::Id id = node.getOperation().getId();
    if (id == Operation::ADD || id == Operation::SUBTRACT) {
        collectTerms(node.getChildren()[0], isNegated, terms);
        collectTerms(node.getChildren()[1], isNegated != (id == Operation::SUBTRACT), terms);
    } else if (id == Operation::NEGATE) {
        collectTerms(node.getChildren()[0], !isNegated, terms);
    } else {
        terms.emplace_back(isNegated ? ExpressionTreeNode(new Operation::Negate(), node) : node);
    }
}

bool hasVariable(const ExpressionTreeNode& node, const std::string& name) {
    if (node.getOperation().getId() == Operation::VARIABLE)
        return node.getOperation().getName() == name;
    const auto& children = node.getChildren();
    return std::any_of(children.begin(), children.end(), [&](const auto& child) { return hasVariable(child, name); });
}

}  // namespace

Formula parseFormula(const std::string& text, const std::map<std::string, int>& opaqueFunctions) {
    std::deque<One> functions;
    std::map<std::string, Lepton::CustomFunction*> byName;
    for (const auto& [name, numArguments] : opaqueFunctions)
        byName[name] = &functions.emplace_back(numArguments);
    return Lepton::Parser::parse(text, byName).optimize();
}

std::vector<Formula> splitTerms(const Formula& formula) {
    std::vector<Formula> terms;
    collectTerms(formula.getRootNode(), false, terms);
    return terms;
}

bool usesVariable(const Formula& formula, const std::string& name) {
    return hasVariable(formula.getRootNode(), name);
}

}  // namespace PotMap
