#include <utility>

#include <nir/vnnlib.hpp>

#include "src/io/file.hpp"
#include "src/vnnlib/assertions.hpp"
#include "src/vnnlib/expansion.hpp"

namespace nir {

Query parse_query(std::string_view text, std::string_view name, QueryForm form) {
  vnnlib::Lexer lexer(text, name);
  vnnlib::Declarations declarations(lexer);
  vnnlib::Monomials monomials;
  vnnlib::Formula formula;
  vnnlib::AssertionReader assertions(lexer, declarations, monomials, formula, form);

  const std::size_t root = formula.open(vnnlib::Formula::Kind::all);
  while (!lexer.peek().empty()) {
    lexer.expect("(");
    if (lexer.accept("assert")) {
      assertions.read();
      lexer.expect(")");
    } else {
      declarations.read(lexer.next());
    }
  }
  formula.close(root);

  Query query = std::move(declarations).finish();
  vnnlib::expand(formula, query, form);
  std::move(monomials).move_into(query);
  return query;
}

Query read_query(const std::filesystem::path& path, QueryForm form) {
  return parse_query(io::read_file(path).text(), path.string(), form);
}

}  // namespace nir
