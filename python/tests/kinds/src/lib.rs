rowjet_runtime::include_programs!();
rowjet_python::module!(kinds, rowjet_runtime::list_programs!());
