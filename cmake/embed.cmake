# bayesdyn_embed(OUTPUT NAME FILE [NAME FILE]...) writes a source file that defines the text of each
# FILE as bayesdyn::assets::NAME.
function(bayesdyn_embed output)
  set_source_files_properties(${output} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
  set(source "#include \"report/assets.hpp\"\nusing namespace std::literals;\n")
  while(ARGN)
    list(POP_FRONT ARGN name path)
    file(READ ${path} text)
    string(APPEND source
      "const std::string_view bayesdyn::assets::${name} = R\"asset(${text})asset\"sv;\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endwhile()
  file(WRITE ${output}.new "${source}")
  file(COPY_FILE ${output}.new ${output} ONLY_IF_DIFFERENT)
endfunction()
