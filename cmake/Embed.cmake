# Writes OUTPUT, a C++ file that defines FUNCTION, as declared in HEADER, to return the text of each of FILES
# (separated by commas).
string(REPLACE "," ";" files "${FILES}")
set(rows "")
foreach(file IN LISTS files)
  file(READ ${file} text)
  cmake_path(GET file FILENAME name)
  string(APPEND rows "    {\"${name}\", R\"gridfold(${text})gridfold\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"${HEADER}\"

std::span<const gridfold::EmbeddedFile> gridfold::${FUNCTION}() {
  static constexpr EmbeddedFile files[] = {
${rows}  };
  return files;
}
")
