
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'fatbin' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'fatbin'
        for ($i = 1; $i -lt $commandElements.Count; $i++) {
            $element = $commandElements[$i]
            if ($element -isnot [StringConstantExpressionAst] -or
                $element.StringConstantType -ne [StringConstantType]::BareWord -or
                $element.Value.StartsWith('-') -or
                $element.Value -eq $wordToComplete) {
                break
        }
        $element.Value
    }) -join ';'

    $completions = @(switch ($command) {
        'fatbin' {
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('info', 'info', [CompletionResultType]::ParameterValue, 'Summarise targets, sizes, GPUs and the oldest driver')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'List each cubin, PTX text and other image')
            [CompletionResult]::new('select', 'select', [CompletionResultType]::ParameterValue, 'Say which image a GPU takes from each container, and why')
            [CompletionResult]::new('check', 'check', [CompletionResultType]::ParameterValue, 'Prove that a build covers the GPUs it claims; made for CI')
            [CompletionResult]::new('doctor', 'doctor', [CompletionResultType]::ParameterValue, 'Find the installed package that has nothing for a GPU')
            [CompletionResult]::new('kernels', 'kernels', [CompletionResultType]::ParameterValue, 'List each kernel''s registers, memory, occupancy and instructions')
            [CompletionResult]::new('disasm', 'disasm', [CompletionResultType]::ParameterValue, 'Print the machine code or the PTX of single kernels')
            [CompletionResult]::new('symbols', 'symbols', [CompletionResultType]::ParameterValue, 'List variables, texture references and undefined names')
            [CompletionResult]::new('size', 'size', [CompletionResultType]::ParameterValue, 'Show where the bytes go, by target, file, source, kernel or section')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Compare the device code of two builds')
            [CompletionResult]::new('extract', 'extract', [CompletionResultType]::ParameterValue, 'Write the images out as files, unpacked')
            [CompletionResult]::new('pack', 'pack', [CompletionResultType]::ParameterValue, 'Pack images into a fatbin, or AMD code into an offload bundle')
            [CompletionResult]::new('prune', 'prune', [CompletionResultType]::ParameterValue, 'Drop the images that the listed GPUs would never take')
            [CompletionResult]::new('compile', 'compile', [CompletionResultType]::ParameterValue, 'Add machine code, compiled from a file''s own PTX, to end JIT')
            [CompletionResult]::new('edit', 'edit', [CompletionResultType]::ParameterValue, 'Add, replace or remove images in one container of a built file')
            [CompletionResult]::new('link', 'link', [CompletionResultType]::ParameterValue, 'Link device code into one cubin, as the driver would')
            [CompletionResult]::new('arch', 'arch', [CompletionResultType]::ParameterValue, 'Show the limits of NVIDIA architectures, side by side')
            [CompletionResult]::new('cuobjdump', 'cuobjdump', [CompletionResultType]::ParameterValue, 'Take cuobjdump''s flags, and print its text')
            [CompletionResult]::new('fatbinary', 'fatbinary', [CompletionResultType]::ParameterValue, 'Take fatbinary''s flags, and write its bytes')
            [CompletionResult]::new('nvprune', 'nvprune', [CompletionResultType]::ParameterValue, 'Take nvprune''s flags, and keep what it keeps')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print a completion script for a shell')
            [CompletionResult]::new('manpages', 'manpages', [CompletionResultType]::ParameterValue, 'Write the manual pages into a directory')
            [CompletionResult]::new('schema', 'schema', [CompletionResultType]::ParameterValue, 'Print the JSON Schema of a command''s --json output')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'fatbin;info' {
            [CompletionResult]::new('--container', '--container', [CompletionResultType]::ParameterName, 'Show every header field of this container, counted from 0 in each file')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;list' {
            [CompletionResult]::new('--arch', '--arch', [CompletionResultType]::ParameterName, 'Only these labels; a bare 90 matches sm_90, sm_90a and compute_90')
            [CompletionResult]::new('--for', '--for', [CompletionResultType]::ParameterName, 'Only the images that this GPU would take')
            [CompletionResult]::new('--kind', '--kind', [CompletionResultType]::ParameterName, 'Only these kinds of image')
            [CompletionResult]::new('--role', '--role', [CompletionResultType]::ParameterName, 'Only containers with these roles')
            [CompletionResult]::new('--container', '--container', [CompletionResultType]::ParameterName, 'Only these containers, counted from 0 in each file')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;select' {
            [CompletionResult]::new('--arch', '--arch', [CompletionResultType]::ParameterName, 'The GPUs: sm_90, 9.0, h100, gfx942, native, or a list')
            [CompletionResult]::new('--driver', '--driver', [CompletionResultType]::ParameterName, 'A driver (535.104.05, or 535 for its newest release) or a CUDA version (12.2) [default: one new enough]')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'How the driver is asked')
            [CompletionResult]::new('--container', '--container', [CompletionResultType]::ParameterName, 'Only these containers, counted from 0 in each file')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'Write the chosen image; with several containers or GPUs, a directory with one file for each')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'Write the chosen image; with several containers or GPUs, a directory with one file for each')
            [CompletionResult]::new('--debug-out', '--debug-out', [CompletionResultType]::ParameterName, 'Write the debug entry that belongs to the chosen cubin')
            [CompletionResult]::new('--search', '--search', [CompletionResultType]::ParameterName, 'When the container has no cubin for the GPU, look up its key in this resource directory or file')
            [CompletionResult]::new('--ptxas', '--ptxas', [CompletionResultType]::ParameterName, 'The ptxas to use [default: from PATH, CUDA_HOME or NVIDIA''s pip package]')
            [CompletionResult]::new('--cache', '--cache', [CompletionResultType]::ParameterName, 'Where compiled cubins are kept [default: fatbin in the user''s cache directory]')
            [CompletionResult]::new('--log', '--log', [CompletionResultType]::ParameterName, 'Save the build log')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--jit', '--jit', [CompletionResultType]::ParameterName, 'Compile the chosen PTX with ptxas')
            [CompletionResult]::new('--no-cache', '--no-cache', [CompletionResultType]::ParameterName, 'Neither read nor write the cache')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'fatbin;check' {
            [CompletionResult]::new('--config', '--config', [CompletionResultType]::ParameterName, 'Read settings, expectations and waivers from this TOML file; flags take precedence [default, if no flag gives a rule: fatbin.toml, or else pyproject.toml]')
            [CompletionResult]::new('--write-config', '--write-config', [CompletionResultType]::ParameterName, 'Write a config that says what each file and source file is built for, and check against it')
            [CompletionResult]::new('--write-baseline', '--write-baseline', [CompletionResultType]::ParameterName, 'Record today''s failures in this file, and accept them')
            [CompletionResult]::new('--arch', '--arch', [CompletionResultType]::ParameterName, 'The architecture list, as the build spells it, or @FILE')
            [CompletionResult]::new('--driver', '--driver', [CompletionResultType]::ParameterName, 'The oldest driver (535.104.05, 535) or CUDA version (12.2) that must load it')
            [CompletionResult]::new('--scope', '--scope', [CompletionResultType]::ParameterName, 'With `file`, one container that meets a requirement is enough for its file; with `kernel`, every kernel that has a body in any image needs one for each GPU [default: container]')
            [CompletionResult]::new('--baseline', '--baseline', [CompletionResultType]::ParameterName, 'Accept the failures recorded in this file')
            [CompletionResult]::new('--forbid', '--forbid', [CompletionResultType]::ParameterName, 'Fail on images with these labels')
            [CompletionResult]::new('--max-size', '--max-size', [CompletionResultType]::ParameterName, 'Fail when the device code stored under one path is larger')
            [CompletionResult]::new('--max-registers', '--max-registers', [CompletionResultType]::ParameterName, 'Fail on kernels that use more registers')
            [CompletionResult]::new('--max-stack', '--max-stack', [CompletionResultType]::ParameterName, 'Fail on kernels that use more stack')
            [CompletionResult]::new('--require-symbol', '--require-symbol', [CompletionResultType]::ParameterName, 'Fail unless each requirement is served by an image that defines this variable, or this kernel with a body')
            [CompletionResult]::new('--require-kernel', '--require-kernel', [CompletionResultType]::ParameterName, 'Fail unless some kernel matches, and each that does has a body for each GPU')
            [CompletionResult]::new('--require-instruction', '--require-instruction', [CompletionResultType]::ParameterName, 'The same, and each uses this class of instructions, as in ''gemm*=tensor-core''; `fatbin kernels --help` lists the classes')
            [CompletionResult]::new('--default-arch', '--default-arch', [CompletionResultType]::ParameterName, 'The architecture list to use if the config has none')
            [CompletionResult]::new('--summary', '--summary', [CompletionResultType]::ParameterName, 'Also write the report to this file, as Markdown')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--allow-jit', '--allow-jit', [CompletionResultType]::ParameterName, 'Let PTX meet a requirement for machine code')
            [CompletionResult]::new('--exact', '--exact', [CompletionResultType]::ParameterName, 'Demand images with exactly the listed labels')
            [CompletionResult]::new('--allow-empty', '--allow-empty', [CompletionResultType]::ParameterName, 'Pass when there is no device code at all')
            [CompletionResult]::new('--verify', '--verify', [CompletionResultType]::ParameterName, 'Decode every image, and compare it with its header')
            [CompletionResult]::new('--no-kernels', '--no-kernels', [CompletionResultType]::ParameterName, 'Judge containers only, and read no kernel''s code; this is about twice as quick')
            [CompletionResult]::new('--strict', '--strict', [CompletionResultType]::ParameterName, 'Let warnings fail')
            [CompletionResult]::new('--no-extra', '--no-extra', [CompletionResultType]::ParameterName, 'Fail on images that no requirement names or needs')
            [CompletionResult]::new('--no-debug', '--no-debug', [CompletionResultType]::ParameterName, 'Fail on device code built for debugging (-G)')
            [CompletionResult]::new('--no-spills', '--no-spills', [CompletionResultType]::ParameterName, 'Fail on code that spills registers')
            [CompletionResult]::new('--require-arch', '--require-arch', [CompletionResultType]::ParameterName, 'Give an error if no GPU is checked, as with a config that has only other rules')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;doctor' {
            [CompletionResult]::new('--arch', '--arch', [CompletionResultType]::ParameterName, 'The GPUs: sm_90, 9.0, h100, gfx942, or a list [default: this machine''s]')
            [CompletionResult]::new('--driver', '--driver', [CompletionResultType]::ParameterName, 'A driver (535.104.05, or 535 for its newest release) or a CUDA version (12.2) [default: this machine''s; with --arch, one that suits]')
            [CompletionResult]::new('--pid', '--pid', [CompletionResultType]::ParameterName, 'Examine what this running process has mapped')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;kernels' {
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'Only this name, as a profiler or c++filt prints it, whole or cut short; or a regular expression')
            [CompletionResult]::new('--sort', '--sort', [CompletionResultType]::ParameterName, 'Put the worst first, or sort by name')
            [CompletionResult]::new('--top', '--top', [CompletionResultType]::ParameterName, 'Only the first N rows')
            [CompletionResult]::new('--uses', '--uses', [CompletionResultType]::ParameterName, 'Only kernels with such instructions: mma, wgmma, tcgen05, tensor-core (any of those), tma, cp-async, local, fp64 or atomics. ''a|b'' wants either, and ''a,b'' both')
            [CompletionResult]::new('--block-size', '--block-size', [CompletionResultType]::ParameterName, 'Threads per block, for occupancy [default: Triton''s, else the launch bound, else 256]')
            [CompletionResult]::new('--dynamic-shared', '--dynamic-shared', [CompletionResultType]::ParameterName, 'Dynamic shared memory per block, for occupancy [default: Triton''s, else 0]')
            [CompletionResult]::new('--arch', '--arch', [CompletionResultType]::ParameterName, 'Only these labels; a bare 90 matches sm_90, sm_90a and compute_90')
            [CompletionResult]::new('--for', '--for', [CompletionResultType]::ParameterName, 'Only the images that this GPU would take')
            [CompletionResult]::new('--kind', '--kind', [CompletionResultType]::ParameterName, 'Only these kinds of image')
            [CompletionResult]::new('--role', '--role', [CompletionResultType]::ParameterName, 'Only containers with these roles')
            [CompletionResult]::new('--container', '--container', [CompletionResultType]::ParameterName, 'Only these containers, counted from 0 in each file')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--hollow', '--hollow', [CompletionResultType]::ParameterName, 'Only kernels that compute nothing, such as empty stubs and traps, with what they print')
            [CompletionResult]::new('--mix', '--mix', [CompletionResultType]::ParameterName, 'Count each kernel''s instructions by class')
            [CompletionResult]::new('--functions', '--functions', [CompletionResultType]::ParameterName, 'Include device functions')
            [CompletionResult]::new('--names', '--names', [CompletionResultType]::ParameterName, 'Print each mangled name once, on a line of its own')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;disasm' {
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'Only this name, as a profiler or c++filt prints it, whole or cut short; or a regular expression')
            [CompletionResult]::new('--nvdisasm', '--nvdisasm', [CompletionResultType]::ParameterName, 'The nvdisasm to use [default: from PATH, CUDA_HOME or NVIDIA''s pip package]')
            [CompletionResult]::new('--llvm-objdump', '--llvm-objdump', [CompletionResultType]::ParameterName, 'The llvm-objdump to use for AMD code [default: from PATH or ROCM_PATH]')
            [CompletionResult]::new('--arch', '--arch', [CompletionResultType]::ParameterName, 'Only these labels; a bare 90 matches sm_90, sm_90a and compute_90')
            [CompletionResult]::new('--for', '--for', [CompletionResultType]::ParameterName, 'Only the images that this GPU would take')
            [CompletionResult]::new('--kind', '--kind', [CompletionResultType]::ParameterName, 'Only these kinds of image')
            [CompletionResult]::new('--role', '--role', [CompletionResultType]::ParameterName, 'Only containers with these roles')
            [CompletionResult]::new('--container', '--container', [CompletionResultType]::ParameterName, 'Only these containers, counted from 0 in each file')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--ptx', '--ptx', [CompletionResultType]::ParameterName, 'Print PTX, which needs no other program')
            [CompletionResult]::new('--lines', '--lines', [CompletionResultType]::ParameterName, 'Say which source line each instruction comes from; implies --labels')
            [CompletionResult]::new('--labels', '--labels', [CompletionResultType]::ParameterName, 'Name the targets of branches and calls, in place of their addresses')
            [CompletionResult]::new('--functions', '--functions', [CompletionResultType]::ParameterName, 'Include device functions')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;symbols' {
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'Only this name, as a profiler or c++filt prints it, whole or cut short; or a regular expression')
            [CompletionResult]::new('--arch', '--arch', [CompletionResultType]::ParameterName, 'Only these labels; a bare 90 matches sm_90, sm_90a and compute_90')
            [CompletionResult]::new('--for', '--for', [CompletionResultType]::ParameterName, 'Only the images that this GPU would take')
            [CompletionResult]::new('--kind', '--kind', [CompletionResultType]::ParameterName, 'Only these kinds of image')
            [CompletionResult]::new('--role', '--role', [CompletionResultType]::ParameterName, 'Only containers with these roles')
            [CompletionResult]::new('--container', '--container', [CompletionResultType]::ParameterName, 'Only these containers, counted from 0 in each file')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'Include the symbols that the compiler made for itself')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;size' {
            [CompletionResult]::new('--by', '--by', [CompletionResultType]::ParameterName, 'What a row stands for')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'Only this name, as a profiler or c++filt prints it, whole or cut short; or a regular expression')
            [CompletionResult]::new('--top', '--top', [CompletionResultType]::ParameterName, 'Rows to show before "others" [default: 20 in tables, all in JSON and CSV]')
            [CompletionResult]::new('--html', '--html', [CompletionResultType]::ParameterName, 'Also write a self-contained page with a zoomable treemap')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--duplicates', '--duplicates', [CompletionResultType]::ParameterName, 'Find kernels that several source files repeat; implied by --by source, kernel and template')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;diff' {
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Exit 1 only if one of these got worse: coverage, driver, targets, kernels, bodies, spills, stack, registers, occupancy, size=5% or size=10MB. With code, exit 1 unless all code is proven the same [default: on any difference]')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'Only this name, as a profiler or c++filt prints it, whole or cut short; or a regular expression')
            [CompletionResult]::new('--nvdisasm', '--nvdisasm', [CompletionResultType]::ParameterName, 'The nvdisasm to use [default: from PATH, CUDA_HOME or NVIDIA''s pip package]')
            [CompletionResult]::new('--llvm-objdump', '--llvm-objdump', [CompletionResultType]::ParameterName, 'The llvm-objdump to use for AMD code [default: from PATH or ROCM_PATH]')
            [CompletionResult]::new('--arch', '--arch', [CompletionResultType]::ParameterName, 'Only these labels; a bare 90 matches sm_90, sm_90a and compute_90')
            [CompletionResult]::new('--for', '--for', [CompletionResultType]::ParameterName, 'Only the images that this GPU would take')
            [CompletionResult]::new('--kind', '--kind', [CompletionResultType]::ParameterName, 'Only these kinds of image')
            [CompletionResult]::new('--role', '--role', [CompletionResultType]::ParameterName, 'Only containers with these roles')
            [CompletionResult]::new('--container', '--container', [CompletionResultType]::ParameterName, 'Only these containers, counted from 0 in each file')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--sass', '--sass', [CompletionResultType]::ParameterName, 'Show how the code changed, as a unified diff')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;extract' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The directory to write into; it is created if need be')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The directory to write into; it is created if need be')
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'Only images with this kernel, as a profiler or c++filt prints it; or a regular expression')
            [CompletionResult]::new('--arch', '--arch', [CompletionResultType]::ParameterName, 'Only these labels; a bare 90 matches sm_90, sm_90a and compute_90')
            [CompletionResult]::new('--for', '--for', [CompletionResultType]::ParameterName, 'Only the images that this GPU would take')
            [CompletionResult]::new('--kind', '--kind', [CompletionResultType]::ParameterName, 'Only these kinds of image')
            [CompletionResult]::new('--role', '--role', [CompletionResultType]::ParameterName, 'Only containers with these roles')
            [CompletionResult]::new('--container', '--container', [CompletionResultType]::ParameterName, 'Only these containers, counted from 0 in each file')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--stdout', '--stdout', [CompletionResultType]::ParameterName, 'Write to standard output: one image, or any number of PTX texts')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Replace files that exist')
            [CompletionResult]::new('--force', '--force', [CompletionResultType]::ParameterName, 'Replace files that exist')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;pack' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The file to write')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The file to write')
            [CompletionResult]::new('--compress', '--compress', [CompletionResultType]::ParameterName, 'auto takes the best codec that does not raise the oldest usable driver')
            [CompletionResult]::new('--emit', '--emit', [CompletionResultType]::ParameterName, 'What to write')
            [CompletionResult]::new('--host', '--host', [CompletionResultType]::ParameterName, 'The machine that links the object [default: this one]')
            [CompletionResult]::new('--symbol', '--symbol', [CompletionResultType]::ParameterName, 'The name of the array, static or descriptor [default: from OUT]')
            [CompletionResult]::new('--ident', '--ident', [CompletionResultType]::ParameterName, 'The source file''s name, to record with loose images')
            [CompletionResult]::new('--usage-mode', '--usage-mode', [CompletionResultType]::ParameterName, 'The ptxas options to record with loose PTX')
            [CompletionResult]::new('--ptxas-options', '--ptxas-options', [CompletionResultType]::ParameterName, 'The ptxas options to record with loose PTX')
            [CompletionResult]::new('--debug', '--debug', [CompletionResultType]::ParameterName, 'Add a debug entry for a cubin, as in sm_20=k.debug; the label may be left out when there is one cubin')
            [CompletionResult]::new('--external', '--external', [CompletionResultType]::ParameterName, 'Leave the descriptor empty, and put its images in this resource directory')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--legacy', '--legacy', [CompletionResultType]::ParameterName, 'Write a legacy descriptor, as C source')
            [CompletionResult]::new('--no-search', '--no-search', [CompletionResultType]::ParameterName, 'Forbid looking for its images in resource directories')
            [CompletionResult]::new('--no-cache', '--no-cache', [CompletionResultType]::ParameterName, 'Forbid caching what is compiled from its PTX')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help (see more with ''--help'')')
            break
        }
        'fatbin;prune' {
            [CompletionResult]::new('--arch', '--arch', [CompletionResultType]::ParameterName, 'The GPUs that must keep running what they run now')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The file to write, or a directory to write into; a directory is copied in full')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The file to write, or a directory to write into; a directory is copied in full')
            [CompletionResult]::new('--compress', '--compress', [CompletionResultType]::ParameterName, 'Recompress what is kept; without --arch, nothing is dropped')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--in-place', '--in-place', [CompletionResultType]::ParameterName, 'Replace each file atomically, and update RECORD and conda-meta')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the saving and write nothing')
            [CompletionResult]::new('--keep-ptx', '--keep-ptx', [CompletionResultType]::ParameterName, 'Also keep the best PTX for later GPUs')
            [CompletionResult]::new('--embedded', '--embedded', [CompletionResultType]::ParameterName, 'Also prune the containers that a program chooses among itself. One that parses or checksums them may then fail, so test the result')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;compile' {
            [CompletionResult]::new('--arch', '--arch', [CompletionResultType]::ParameterName, 'The GPUs that are to have machine code')
            [CompletionResult]::new('--driver', '--driver', [CompletionResultType]::ParameterName, 'The oldest driver that must load the result: 535.104.05, 535, or a CUDA version')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The file to write, or a directory to write into; a directory is copied in full')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The file to write, or a directory to write into; a directory is copied in full')
            [CompletionResult]::new('--compress', '--compress', [CompletionResultType]::ParameterName, 'How to store new cubins [default: zstd where their PTX has it and the driver reads it, or else lz4]')
            [CompletionResult]::new('--ptxas', '--ptxas', [CompletionResultType]::ParameterName, 'The ptxas to use [default: from PATH, CUDA_HOME or NVIDIA''s pip package]')
            [CompletionResult]::new('--cache', '--cache', [CompletionResultType]::ParameterName, 'Where compiled cubins are kept [default: fatbin in the user''s cache directory]')
            [CompletionResult]::new('--log', '--log', [CompletionResultType]::ParameterName, 'Save the build log')
            [CompletionResult]::new('--nvlink', '--nvlink', [CompletionResultType]::ParameterName, 'The nvlink to use for separately compiled code [default: found as ptxas is]')
            [CompletionResult]::new('--max-memory', '--max-memory', [CompletionResultType]::ParameterName, 'Run only as many ptxas at once as are expected to fit in this [default: 8GiB]')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--in-place', '--in-place', [CompletionResultType]::ParameterName, 'Replace each file atomically, and update RECORD and conda-meta')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Say what would be compiled; this needs no ptxas')
            [CompletionResult]::new('--no-cache', '--no-cache', [CompletionResultType]::ParameterName, 'Neither read nor write the cache')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;edit' {
            [CompletionResult]::new('--add', '--add', [CompletionResultType]::ParameterName, 'An image for a target that the container lacks. LABEL=FILE, as in sm_100f=k.cubin, states a target that the content must agree with')
            [CompletionResult]::new('--replace', '--replace', [CompletionResultType]::ParameterName, 'An image to take the place of the one with its label')
            [CompletionResult]::new('--remove', '--remove', [CompletionResultType]::ParameterName, 'The labels to remove; a bare 90 names sm_90, sm_90a and compute_90')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The file to write, or a directory to write into; a directory is copied in full')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The file to write, or a directory to write into; a directory is copied in full')
            [CompletionResult]::new('--compress', '--compress', [CompletionResultType]::ParameterName, 'How to store new images [default: as those of their kind in the container]')
            [CompletionResult]::new('--container', '--container', [CompletionResultType]::ParameterName, 'The one with this number in its file, as `list` shows it')
            [CompletionResult]::new('--source', '--source', [CompletionResultType]::ParameterName, 'The one compiled from this source file')
            [CompletionResult]::new('--file', '--file', [CompletionResultType]::ParameterName, 'One in this file of a directory, or in this member of an archive')
            [CompletionResult]::new('--member', '--member', [CompletionResultType]::ParameterName, 'One in the member at this place in its archive, where several have one name')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--in-place', '--in-place', [CompletionResultType]::ParameterName, 'Replace the file atomically, and update RECORD and conda-meta')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Say what would change')
            [CompletionResult]::new('--force', '--force', [CompletionResultType]::ParameterName, 'Write even if kernels, parameters or variables differ from those the host was built against')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;link' {
            [CompletionResult]::new('--arch', '--arch', [CompletionResultType]::ParameterName, 'The GPU to link for')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The cubin to write')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The cubin to write')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'How an image is chosen from each container')
            [CompletionResult]::new('--driver', '--driver', [CompletionResultType]::ParameterName, 'Refuse what this driver''s linker would refuse')
            [CompletionResult]::new('--nvlink', '--nvlink', [CompletionResultType]::ParameterName, 'The nvlink to use [default: from PATH, CUDA_HOME or NVIDIA''s pip package]')
            [CompletionResult]::new('--ptxas', '--ptxas', [CompletionResultType]::ParameterName, 'The ptxas to use [default: from PATH, CUDA_HOME or NVIDIA''s pip package]')
            [CompletionResult]::new('--cache', '--cache', [CompletionResultType]::ParameterName, 'Where compiled cubins are kept [default: fatbin in the user''s cache directory]')
            [CompletionResult]::new('--log', '--log', [CompletionResultType]::ParameterName, 'Save the build log')
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Show the plan and write nothing; needs none of NVIDIA''s programs')
            [CompletionResult]::new('--no-cache', '--no-cache', [CompletionResultType]::ParameterName, 'Neither read nor write the cache')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;arch' {
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;cuobjdump' {
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;fatbinary' {
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;nvprune' {
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;completions' {
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;manpages' {
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;schema' {
            [CompletionResult]::new('--format', '--format', [CompletionResultType]::ParameterName, 'How to print results [default: table]')
            [CompletionResult]::new('--exclude', '--exclude', [CompletionResultType]::ParameterName, 'Leave out matching files, directories and members')
            [CompletionResult]::new('-j', '-j', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--jobs', '--jobs', [CompletionResultType]::ParameterName, 'Threads to use [default: one for each core]')
            [CompletionResult]::new('--max-image-size', '--max-image-size', [CompletionResultType]::ParameterName, 'Refuse an image that unpacks to more [default: 2GiB]')
            [CompletionResult]::new('--max-unpacked-size', '--max-unpacked-size', [CompletionResultType]::ParameterName, 'Refuse an archive that unpacks to more [default: 64GiB]')
            [CompletionResult]::new('--max-members', '--max-members', [CompletionResultType]::ParameterName, 'Refuse an archive with more members [default: 1000000]')
            [CompletionResult]::new('--json', '--json', [CompletionResultType]::ParameterName, 'Short for --format json')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, without grouping')
            [CompletionResult]::new('--no-pager', '--no-pager', [CompletionResultType]::ParameterName, 'Do not send long output through FATBIN_PAGER, PAGER or less')
            [CompletionResult]::new('--no-scan', '--no-scan', [CompletionResultType]::ParameterName, 'Read the known sections only')
            [CompletionResult]::new('--deep', '--deep', [CompletionResultType]::ParameterName, 'Also find zstd frames that hold cubins, and PTX strings')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'fatbin;help' {
            [CompletionResult]::new('info', 'info', [CompletionResultType]::ParameterValue, 'Summarise targets, sizes, GPUs and the oldest driver')
            [CompletionResult]::new('list', 'list', [CompletionResultType]::ParameterValue, 'List each cubin, PTX text and other image')
            [CompletionResult]::new('select', 'select', [CompletionResultType]::ParameterValue, 'Say which image a GPU takes from each container, and why')
            [CompletionResult]::new('check', 'check', [CompletionResultType]::ParameterValue, 'Prove that a build covers the GPUs it claims; made for CI')
            [CompletionResult]::new('doctor', 'doctor', [CompletionResultType]::ParameterValue, 'Find the installed package that has nothing for a GPU')
            [CompletionResult]::new('kernels', 'kernels', [CompletionResultType]::ParameterValue, 'List each kernel''s registers, memory, occupancy and instructions')
            [CompletionResult]::new('disasm', 'disasm', [CompletionResultType]::ParameterValue, 'Print the machine code or the PTX of single kernels')
            [CompletionResult]::new('symbols', 'symbols', [CompletionResultType]::ParameterValue, 'List variables, texture references and undefined names')
            [CompletionResult]::new('size', 'size', [CompletionResultType]::ParameterValue, 'Show where the bytes go, by target, file, source, kernel or section')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'Compare the device code of two builds')
            [CompletionResult]::new('extract', 'extract', [CompletionResultType]::ParameterValue, 'Write the images out as files, unpacked')
            [CompletionResult]::new('pack', 'pack', [CompletionResultType]::ParameterValue, 'Pack images into a fatbin, or AMD code into an offload bundle')
            [CompletionResult]::new('prune', 'prune', [CompletionResultType]::ParameterValue, 'Drop the images that the listed GPUs would never take')
            [CompletionResult]::new('compile', 'compile', [CompletionResultType]::ParameterValue, 'Add machine code, compiled from a file''s own PTX, to end JIT')
            [CompletionResult]::new('edit', 'edit', [CompletionResultType]::ParameterValue, 'Add, replace or remove images in one container of a built file')
            [CompletionResult]::new('link', 'link', [CompletionResultType]::ParameterValue, 'Link device code into one cubin, as the driver would')
            [CompletionResult]::new('arch', 'arch', [CompletionResultType]::ParameterValue, 'Show the limits of NVIDIA architectures, side by side')
            [CompletionResult]::new('cuobjdump', 'cuobjdump', [CompletionResultType]::ParameterValue, 'Take cuobjdump''s flags, and print its text')
            [CompletionResult]::new('fatbinary', 'fatbinary', [CompletionResultType]::ParameterValue, 'Take fatbinary''s flags, and write its bytes')
            [CompletionResult]::new('nvprune', 'nvprune', [CompletionResultType]::ParameterValue, 'Take nvprune''s flags, and keep what it keeps')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print a completion script for a shell')
            [CompletionResult]::new('manpages', 'manpages', [CompletionResultType]::ParameterValue, 'Write the manual pages into a directory')
            [CompletionResult]::new('schema', 'schema', [CompletionResultType]::ParameterValue, 'Print the JSON Schema of a command''s --json output')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'fatbin;help;info' {
            break
        }
        'fatbin;help;list' {
            break
        }
        'fatbin;help;select' {
            break
        }
        'fatbin;help;check' {
            break
        }
        'fatbin;help;doctor' {
            break
        }
        'fatbin;help;kernels' {
            break
        }
        'fatbin;help;disasm' {
            break
        }
        'fatbin;help;symbols' {
            break
        }
        'fatbin;help;size' {
            break
        }
        'fatbin;help;diff' {
            break
        }
        'fatbin;help;extract' {
            break
        }
        'fatbin;help;pack' {
            break
        }
        'fatbin;help;prune' {
            break
        }
        'fatbin;help;compile' {
            break
        }
        'fatbin;help;edit' {
            break
        }
        'fatbin;help;link' {
            break
        }
        'fatbin;help;arch' {
            break
        }
        'fatbin;help;cuobjdump' {
            break
        }
        'fatbin;help;fatbinary' {
            break
        }
        'fatbin;help;nvprune' {
            break
        }
        'fatbin;help;completions' {
            break
        }
        'fatbin;help;manpages' {
            break
        }
        'fatbin;help;schema' {
            break
        }
        'fatbin;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}
