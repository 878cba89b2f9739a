cxx_compiler_version: ["15"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.34"]
python: ["3.11"]
