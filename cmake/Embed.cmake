# Writes OUTPUT, a C++ file that holds the text of each of FILES (separated by commas).
string(REPLACE "," ";" files "${FILES}")
set(rows "")
foreach(file IN LISTS files)
  file(READ ${file} text)
  cmake_path(GET file FILENAME name)
  string(APPEND rows "    {\"${name}\", R\"gridfold(${text})gridfold\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"codegen/headers.h\"

std::span<const gridfold::codegen::Header> gridfold::codegen::embedded_headers() {
  static constexpr Header headers[] = {
${rows}  };
  return headers;
}
")
