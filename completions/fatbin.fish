# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_fatbin_global_optspecs
    string join \n format= json v/verbose no-pager exclude= no-scan deep j/jobs= max-image-size= max-unpacked-size= max-members= h/help V/version
end

function __fish_fatbin_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_fatbin_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_fatbin_using_subcommand
    set -l cmd (__fish_fatbin_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c fatbin -n "__fish_fatbin_needs_command" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_needs_command" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_needs_command" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_needs_command" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_needs_command" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_needs_command" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_needs_command" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_needs_command" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_needs_command" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_needs_command" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_needs_command" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_needs_command" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_needs_command" -s V -l version -d 'Print version'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "info" -d 'Summarise targets, sizes, GPUs and the oldest driver'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "list" -d 'List each cubin, PTX text and other image'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "select" -d 'Say which image a GPU takes from each container, and why'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "check" -d 'Prove that a build covers the GPUs it claims; made for CI'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "doctor" -d 'Find the installed package that has nothing for a GPU'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "kernels" -d 'List each kernel\'s registers, memory, occupancy and instructions'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "disasm" -d 'Print the machine code or the PTX of single kernels'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "symbols" -d 'List variables, texture references and undefined names'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "size" -d 'Show where the bytes go, by target, file, source, kernel or section'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "diff" -d 'Compare the device code of two builds'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "extract" -d 'Write the images out as files, unpacked'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "pack" -d 'Pack images into a fatbin, or AMD code into an offload bundle'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "prune" -d 'Drop the images that the listed GPUs would never take'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "compile" -d 'Add machine code, compiled from a file\'s own PTX, to end JIT'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "edit" -d 'Add, replace or remove images in one container of a built file'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "link" -d 'Link device code into one cubin, as the driver would'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "arch" -d 'Show the limits of NVIDIA architectures, side by side'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "cuobjdump" -d 'Take cuobjdump\'s flags, and print its text'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "fatbinary" -d 'Take fatbinary\'s flags, and write its bytes'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "nvprune" -d 'Take nvprune\'s flags, and keep what it keeps'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "completions" -d 'Print a completion script for a shell'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "manpages" -d 'Write the manual pages into a directory'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "schema" -d 'Print the JSON Schema of a command\'s --json output'
complete -c fatbin -n "__fish_fatbin_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c fatbin -n "__fish_fatbin_using_subcommand info" -l container -d 'Show every header field of this container, counted from 0 in each file' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand info" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand info" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand info" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand info" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand info" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand info" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand info" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand info" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand info" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand info" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand info" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand info" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l arch -d 'Only these labels; a bare 90 matches sm_90, sm_90a and compute_90' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l for -d 'Only the images that this GPU would take' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l kind -d 'Only these kinds of image' -r -f -a "cubin\t''
ptx\t''
lto-ir\t''
tile-ir\t''
debug\t''
amdgpu\t''
spirv\t''
bitcode\t''
opencl\t''
optix-ir\t''
unknown\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l role -d 'Only containers with these roles' -r -f -a "loadable\t''
relocatable\t''
embedded\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l container -d 'Only these containers, counted from 0 in each file' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand list" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l arch -d 'The GPUs: sm_90, 9.0, h100, gfx942, native, or a list' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l driver -d 'A driver (535.104.05, or 535 for its newest release) or a CUDA version (12.2) [default: one new enough]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l policy -d 'How the driver is asked' -r -f -a "load\t'An ordinary load'
force-ptx\t'CUDA_FORCE_PTX_JIT=1'
no-jit\t'CUDA_DISABLE_PTX_JIT=1'
link\t'cuLinkAddData'
prefer-ptx\t'CU_PREFER_PTX'"
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l container -d 'Only these containers, counted from 0 in each file' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -s o -l output -d 'Write the chosen image; with several containers or GPUs, a directory with one file for each' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l debug-out -d 'Write the debug entry that belongs to the chosen cubin' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l search -d 'When the container has no cubin for the GPU, look up its key in this resource directory or file' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l ptxas -d 'The ptxas to use [default: from PATH, CUDA_HOME or NVIDIA\'s pip package]' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l cache -d 'Where compiled cubins are kept [default: fatbin in the user\'s cache directory]' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l log -d 'Save the build log' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l jit -d 'Compile the chosen PTX with ptxas'
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l no-cache -d 'Neither read nor write the cache'
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand select" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l config -d 'Read settings, expectations and waivers from this TOML file; flags take precedence [default, if no flag gives a rule: fatbin.toml, or else pyproject.toml]' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l write-config -d 'Write a config that says what each file and source file is built for, and check against it' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l write-baseline -d 'Record today\'s failures in this file, and accept them' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l arch -d 'The architecture list, as the build spells it, or @FILE' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l driver -d 'The oldest driver (535.104.05, 535) or CUDA version (12.2) that must load it' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l scope -d 'With `file`, one container that meets a requirement is enough for its file; with `kernel`, every kernel that has a body in any image needs one for each GPU [default: container]' -r -f -a "container\t''
file\t''
kernel\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l baseline -d 'Accept the failures recorded in this file' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l forbid -d 'Fail on images with these labels' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l max-size -d 'Fail when the device code stored under one path is larger' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l max-registers -d 'Fail on kernels that use more registers' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l max-stack -d 'Fail on kernels that use more stack' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l require-symbol -d 'Fail unless each requirement is served by an image that defines this variable, or this kernel with a body' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l require-kernel -d 'Fail unless some kernel matches, and each that does has a body for each GPU' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l require-instruction -d 'The same, and each uses this class of instructions, as in \'gemm*=tensor-core\'; `fatbin kernels --help` lists the classes' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l default-arch -d 'The architecture list to use if the config has none' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l summary -d 'Also write the report to this file, as Markdown' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l allow-jit -d 'Let PTX meet a requirement for machine code'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l exact -d 'Demand images with exactly the listed labels'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l allow-empty -d 'Pass when there is no device code at all'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l verify -d 'Decode every image, and compare it with its header'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l no-kernels -d 'Judge containers only, and read no kernel\'s code; this is about twice as quick'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l strict -d 'Let warnings fail'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l no-extra -d 'Fail on images that no requirement names or needs'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l no-debug -d 'Fail on device code built for debugging (-G)'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l no-spills -d 'Fail on code that spills registers'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l require-arch -d 'Give an error if no GPU is checked, as with a config that has only other rules'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand check" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -l arch -d 'The GPUs: sm_90, 9.0, h100, gfx942, or a list [default: this machine\'s]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -l driver -d 'A driver (535.104.05, or 535 for its newest release) or a CUDA version (12.2) [default: this machine\'s; with --arch, one that suits]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -l pid -d 'Examine what this running process has mapped' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand doctor" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l name -d 'Only this name, as a profiler or c++filt prints it, whole or cut short; or a regular expression' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l sort -d 'Put the worst first, or sort by name' -r -f -a "name\t''
registers\t''
shared\t''
stack\t''
spills\t''
code-size\t''
occupancy\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l top -d 'Only the first N rows' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l uses -d 'Only kernels with such instructions: mma, wgmma, tcgen05, tensor-core (any of those), tma, cp-async, local, fp64 or atomics. \'a|b\' wants either, and \'a,b\' both' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l block-size -d 'Threads per block, for occupancy [default: Triton\'s, else the launch bound, else 256]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l dynamic-shared -d 'Dynamic shared memory per block, for occupancy [default: Triton\'s, else 0]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l arch -d 'Only these labels; a bare 90 matches sm_90, sm_90a and compute_90' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l for -d 'Only the images that this GPU would take' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l kind -d 'Only these kinds of image' -r -f -a "cubin\t''
ptx\t''
lto-ir\t''
tile-ir\t''
debug\t''
amdgpu\t''
spirv\t''
bitcode\t''
opencl\t''
optix-ir\t''
unknown\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l role -d 'Only containers with these roles' -r -f -a "loadable\t''
relocatable\t''
embedded\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l container -d 'Only these containers, counted from 0 in each file' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l hollow -d 'Only kernels that compute nothing, such as empty stubs and traps, with what they print'
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l mix -d 'Count each kernel\'s instructions by class'
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l functions -d 'Include device functions'
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l names -d 'Print each mangled name once, on a line of its own'
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand kernels" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l name -d 'Only this name, as a profiler or c++filt prints it, whole or cut short; or a regular expression' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l nvdisasm -d 'The nvdisasm to use [default: from PATH, CUDA_HOME or NVIDIA\'s pip package]' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l llvm-objdump -d 'The llvm-objdump to use for AMD code [default: from PATH or ROCM_PATH]' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l arch -d 'Only these labels; a bare 90 matches sm_90, sm_90a and compute_90' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l for -d 'Only the images that this GPU would take' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l kind -d 'Only these kinds of image' -r -f -a "cubin\t''
ptx\t''
lto-ir\t''
tile-ir\t''
debug\t''
amdgpu\t''
spirv\t''
bitcode\t''
opencl\t''
optix-ir\t''
unknown\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l role -d 'Only containers with these roles' -r -f -a "loadable\t''
relocatable\t''
embedded\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l container -d 'Only these containers, counted from 0 in each file' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l ptx -d 'Print PTX, which needs no other program'
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l lines -d 'Say which source line each instruction comes from; implies --labels'
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l labels -d 'Name the targets of branches and calls, in place of their addresses'
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l functions -d 'Include device functions'
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand disasm" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l name -d 'Only this name, as a profiler or c++filt prints it, whole or cut short; or a regular expression' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l arch -d 'Only these labels; a bare 90 matches sm_90, sm_90a and compute_90' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l for -d 'Only the images that this GPU would take' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l kind -d 'Only these kinds of image' -r -f -a "cubin\t''
ptx\t''
lto-ir\t''
tile-ir\t''
debug\t''
amdgpu\t''
spirv\t''
bitcode\t''
opencl\t''
optix-ir\t''
unknown\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l role -d 'Only containers with these roles' -r -f -a "loadable\t''
relocatable\t''
embedded\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l container -d 'Only these containers, counted from 0 in each file' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l all -d 'Include the symbols that the compiler made for itself'
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand symbols" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l by -d 'What a row stands for' -r -f -a "arch\t''
file\t''
source\t''
kernel\t''
template\t''
section\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l name -d 'Only this name, as a profiler or c++filt prints it, whole or cut short; or a regular expression' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l top -d 'Rows to show before "others" [default: 20 in tables, all in JSON and CSV]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l html -d 'Also write a self-contained page with a zoomable treemap' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l duplicates -d 'Find kernels that several source files repeat; implied by --by source, kernel and template'
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand size" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l fail-on -d 'Exit 1 only if one of these got worse: coverage, driver, targets, kernels, bodies, spills, stack, registers, occupancy, size=5% or size=10MB. With code, exit 1 unless all code is proven the same [default: on any difference]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l name -d 'Only this name, as a profiler or c++filt prints it, whole or cut short; or a regular expression' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l nvdisasm -d 'The nvdisasm to use [default: from PATH, CUDA_HOME or NVIDIA\'s pip package]' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l llvm-objdump -d 'The llvm-objdump to use for AMD code [default: from PATH or ROCM_PATH]' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l arch -d 'Only these labels; a bare 90 matches sm_90, sm_90a and compute_90' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l for -d 'Only the images that this GPU would take' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l kind -d 'Only these kinds of image' -r -f -a "cubin\t''
ptx\t''
lto-ir\t''
tile-ir\t''
debug\t''
amdgpu\t''
spirv\t''
bitcode\t''
opencl\t''
optix-ir\t''
unknown\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l role -d 'Only containers with these roles' -r -f -a "loadable\t''
relocatable\t''
embedded\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l container -d 'Only these containers, counted from 0 in each file' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l sass -d 'Show how the code changed, as a unified diff'
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand diff" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -s o -l output -d 'The directory to write into; it is created if need be' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l name -d 'Only images with this kernel, as a profiler or c++filt prints it; or a regular expression' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l arch -d 'Only these labels; a bare 90 matches sm_90, sm_90a and compute_90' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l for -d 'Only the images that this GPU would take' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l kind -d 'Only these kinds of image' -r -f -a "cubin\t''
ptx\t''
lto-ir\t''
tile-ir\t''
debug\t''
amdgpu\t''
spirv\t''
bitcode\t''
opencl\t''
optix-ir\t''
unknown\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l role -d 'Only containers with these roles' -r -f -a "loadable\t''
relocatable\t''
embedded\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l container -d 'Only these containers, counted from 0 in each file' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l stdout -d 'Write to standard output: one image, or any number of PTX texts'
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -s f -l force -d 'Replace files that exist'
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand extract" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -s o -l output -d 'The file to write' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l compress -d 'auto takes the best codec that does not raise the oldest usable driver' -r -f -a "auto\t''
none\t''
lz4\t''
zstd\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l emit -d 'What to write' -r -f -a "fatbin\t'The container itself'
c\t'An array to #include'
object\t'An object to link, which defines NAME and NAME_size'
rust\t'An aligned static to include!'"
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l host -d 'The machine that links the object [default: this one]' -r -f -a "x86_64\t''
aarch64\t''
x86_64-windows\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l symbol -d 'The name of the array, static or descriptor [default: from OUT]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l ident -d 'The source file\'s name, to record with loose images' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l usage-mode -l ptxas-options -d 'The ptxas options to record with loose PTX' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l debug -d 'Add a debug entry for a cubin, as in sm_20=k.debug; the label may be left out when there is one cubin' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l external -d 'Leave the descriptor empty, and put its images in this resource directory' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l legacy -d 'Write a legacy descriptor, as C source'
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l no-search -d 'Forbid looking for its images in resource directories'
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l no-cache -d 'Forbid caching what is compiled from its PTX'
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand pack" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l arch -d 'The GPUs that must keep running what they run now' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -s o -l output -d 'The file to write, or a directory to write into; a directory is copied in full' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l compress -d 'Recompress what is kept; without --arch, nothing is dropped' -r -f -a "zstd\t''
lz4\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l in-place -d 'Replace each file atomically, and update RECORD and conda-meta'
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l dry-run -d 'Print the saving and write nothing'
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l keep-ptx -d 'Also keep the best PTX for later GPUs'
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l embedded -d 'Also prune the containers that a program chooses among itself. One that parses or checksums them may then fail, so test the result'
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand prune" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l arch -d 'The GPUs that are to have machine code' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l driver -d 'The oldest driver that must load the result: 535.104.05, 535, or a CUDA version' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -s o -l output -d 'The file to write, or a directory to write into; a directory is copied in full' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l compress -d 'How to store new cubins [default: zstd where their PTX has it and the driver reads it, or else lz4]' -r -f -a "zstd\t''
lz4\t''
none\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l ptxas -d 'The ptxas to use [default: from PATH, CUDA_HOME or NVIDIA\'s pip package]' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l cache -d 'Where compiled cubins are kept [default: fatbin in the user\'s cache directory]' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l log -d 'Save the build log' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l nvlink -d 'The nvlink to use for separately compiled code [default: found as ptxas is]' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l max-memory -d 'Run only as many ptxas at once as are expected to fit in this [default: 8GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l in-place -d 'Replace each file atomically, and update RECORD and conda-meta'
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l dry-run -d 'Say what would be compiled; this needs no ptxas'
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l no-cache -d 'Neither read nor write the cache'
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand compile" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l add -d 'An image for a target that the container lacks. LABEL=FILE, as in sm_100f=k.cubin, states a target that the content must agree with' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l replace -d 'An image to take the place of the one with its label' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l remove -d 'The labels to remove; a bare 90 names sm_90, sm_90a and compute_90' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -s o -l output -d 'The file to write, or a directory to write into; a directory is copied in full' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l compress -d 'How to store new images [default: as those of their kind in the container]' -r -f -a "zstd\t''
lz4\t''
none\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l container -d 'The one with this number in its file, as `list` shows it' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l source -d 'The one compiled from this source file' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l file -d 'One in this file of a directory, or in this member of an archive' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l member -d 'One in the member at this place in its archive, where several have one name' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l in-place -d 'Replace the file atomically, and update RECORD and conda-meta'
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l dry-run -d 'Say what would change'
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l force -d 'Write even if kernels, parameters or variables differ from those the host was built against'
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand edit" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l arch -d 'The GPU to link for' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -s o -l output -d 'The cubin to write' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l policy -d 'How an image is chosen from each container' -r -f -a "link\t''
prefer-ptx\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l driver -d 'Refuse what this driver\'s linker would refuse' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l nvlink -d 'The nvlink to use [default: from PATH, CUDA_HOME or NVIDIA\'s pip package]' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l ptxas -d 'The ptxas to use [default: from PATH, CUDA_HOME or NVIDIA\'s pip package]' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l cache -d 'Where compiled cubins are kept [default: fatbin in the user\'s cache directory]' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l log -d 'Save the build log' -r -F
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l dry-run -d 'Show the plan and write nothing; needs none of NVIDIA\'s programs'
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l no-cache -d 'Neither read nor write the cache'
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand link" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand arch" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand arch" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand arch" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand arch" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand arch" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand arch" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand arch" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand arch" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand arch" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand arch" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand arch" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand arch" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand cuobjdump" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand cuobjdump" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand cuobjdump" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand cuobjdump" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand cuobjdump" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand cuobjdump" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand cuobjdump" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand cuobjdump" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand cuobjdump" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand cuobjdump" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand cuobjdump" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand cuobjdump" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand fatbinary" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand fatbinary" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand fatbinary" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand fatbinary" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand fatbinary" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand fatbinary" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand fatbinary" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand fatbinary" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand fatbinary" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand fatbinary" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand fatbinary" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand fatbinary" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand nvprune" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand nvprune" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand nvprune" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand nvprune" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand nvprune" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand nvprune" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand nvprune" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand nvprune" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand nvprune" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand nvprune" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand nvprune" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand nvprune" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand completions" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand completions" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand completions" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand completions" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand completions" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand completions" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand completions" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand completions" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand completions" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand completions" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand completions" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand completions" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand manpages" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand manpages" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand manpages" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand manpages" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand manpages" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand manpages" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand manpages" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand manpages" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand manpages" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand manpages" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand manpages" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand manpages" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand schema" -l format -d 'How to print results [default: table]' -r -f -a "table\t''
json\t''
csv\t''
markdown\t''
junit\t''
github\t''"
complete -c fatbin -n "__fish_fatbin_using_subcommand schema" -l exclude -d 'Leave out matching files, directories and members' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand schema" -s j -l jobs -d 'Threads to use [default: one for each core]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand schema" -l max-image-size -d 'Refuse an image that unpacks to more [default: 2GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand schema" -l max-unpacked-size -d 'Refuse an archive that unpacks to more [default: 64GiB]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand schema" -l max-members -d 'Refuse an archive with more members [default: 1000000]' -r
complete -c fatbin -n "__fish_fatbin_using_subcommand schema" -l json -d 'Short for --format json'
complete -c fatbin -n "__fish_fatbin_using_subcommand schema" -s v -l verbose -d 'Show everything, without grouping'
complete -c fatbin -n "__fish_fatbin_using_subcommand schema" -l no-pager -d 'Do not send long output through FATBIN_PAGER, PAGER or less'
complete -c fatbin -n "__fish_fatbin_using_subcommand schema" -l no-scan -d 'Read the known sections only'
complete -c fatbin -n "__fish_fatbin_using_subcommand schema" -l deep -d 'Also find zstd frames that hold cubins, and PTX strings'
complete -c fatbin -n "__fish_fatbin_using_subcommand schema" -s h -l help -d 'Print help'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "info" -d 'Summarise targets, sizes, GPUs and the oldest driver'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "list" -d 'List each cubin, PTX text and other image'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "select" -d 'Say which image a GPU takes from each container, and why'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "check" -d 'Prove that a build covers the GPUs it claims; made for CI'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "doctor" -d 'Find the installed package that has nothing for a GPU'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "kernels" -d 'List each kernel\'s registers, memory, occupancy and instructions'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "disasm" -d 'Print the machine code or the PTX of single kernels'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "symbols" -d 'List variables, texture references and undefined names'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "size" -d 'Show where the bytes go, by target, file, source, kernel or section'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "diff" -d 'Compare the device code of two builds'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "extract" -d 'Write the images out as files, unpacked'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "pack" -d 'Pack images into a fatbin, or AMD code into an offload bundle'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "prune" -d 'Drop the images that the listed GPUs would never take'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "compile" -d 'Add machine code, compiled from a file\'s own PTX, to end JIT'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "edit" -d 'Add, replace or remove images in one container of a built file'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "link" -d 'Link device code into one cubin, as the driver would'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "arch" -d 'Show the limits of NVIDIA architectures, side by side'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "cuobjdump" -d 'Take cuobjdump\'s flags, and print its text'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "fatbinary" -d 'Take fatbinary\'s flags, and write its bytes'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "nvprune" -d 'Take nvprune\'s flags, and keep what it keeps'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "completions" -d 'Print a completion script for a shell'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "manpages" -d 'Write the manual pages into a directory'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "schema" -d 'Print the JSON Schema of a command\'s --json output'
complete -c fatbin -n "__fish_fatbin_using_subcommand help; and not __fish_seen_subcommand_from info list select check doctor kernels disasm symbols size diff extract pack prune compile edit link arch cuobjdump fatbinary nvprune completions manpages schema help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
